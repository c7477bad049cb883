"""In a guest with three CPUs of 1,100 possible ones. CPU 2 has nohz_full."""
import os
from pathlib import Path

import pytest

from harness.daemon import section
from harness.network import Link
from harness.support import cpu_seconds, run


def test_threads_are_pinned(start):
    assert Path("/sys/devices/system/cpu/possible").read_text() == "0-1099\n"
    path = start(section("a", "udp", rate="100k")).path("a")
    for end in ("tx", "rx"):
        assert [os.sched_getaffinity(path[end]["threads"][0]["tid"])] == [{*path[end]["cpus"]}]


@pytest.fixture
def link(namespace):
    run("modprobe", "-a", "veth", "nf_tables")
    return Link(namespace(), namespace())


def test_ksoftirqd_on_a_tickless_cpu_is_no_rival(start, link):
    """A veth receives on the sender's CPU. A long firewall has the kernel defer that work."""
    link.cut_datagrams_apart()
    link.rx.filter("; ".join(["meta l4proto udp counter"] * 2000))
    daemon = start(link.section("a", "udp", warm="no", tx_cpus=2, rx_cpus=1))
    ksoftirqd = int(run("pgrep", "-x", "ksoftirqd/2").stdout)
    before = cpu_seconds(ksoftirqd)
    cell = daemon.cell(duration="3s", poll="sleep")
    assert cpu_seconds(ksoftirqd) - before > 1
    assert not [note for note in cell["causes"].get("contended", []) if "CPU 2" in note]
