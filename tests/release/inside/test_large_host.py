"""In a guest with three CPUs of 1,100 possible ones. CPU 2 has nohz_full."""
import os
from pathlib import Path

import pytest

from harness.daemon import section
from harness.network import Link
from harness.support import Process, cpu_seconds, run, wait_for


def test_threads_are_pinned(start):
    assert Path("/sys/devices/system/cpu/possible").read_text() == "0-1099\n"
    path = start(section("a", "udp", rate="100k")).path("a")
    for end in ("tx", "rx"):
        assert [os.sched_getaffinity(path[end]["threads"][0]["tid"])] == [{*path[end]["cpus"]}]


@pytest.fixture
def link(namespace):
    run("modprobe", "-a", "veth", "nf_tables")
    return Link(namespace(), namespace())


@pytest.fixture(params=["the host's", "a container's"])
def procfs(request, cleanup, tmp_path):
    if request.param == "the host's":
        return "/proc"
    folder = tmp_path / "proc"
    folder.mkdir()
    cleanup.enter_context(Process("unshare", "--pid", "--kill-child", "sh", "-c",
                                  'mount -t proc proc "$0" && exec sleep 900', folder))
    wait_for((folder / "1").exists, "the namespace")
    cleanup.callback(run, "umount", folder)
    return folder


@pytest.mark.parametrize("cpu, poll", [(2, "sleep"), (1, "spin")])
def test_ksoftirqd_is_no_rival(start, link, procfs, cpu, poll):
    """A veth receives on the sender's CPU, and a long firewall makes that most of its work.

    The kernel takes at most ten rounds before it leaves the rest of a send to ksoftirqd. At the
    default of 64 packets a round, that rest would be one packet of 65.
    """
    run("sysctl", "net.core.dev_weight=1", "net.core.netdev_budget=1")
    link.cut_datagrams_apart()
    link.rx.filter("; ".join(["meta l4proto udp counter"] * 2000))
    daemon = start(f"[daemon]\nprocfs_root = {procfs}\n"
                   + link.section("a", "udp", warm="no", tx_cpus=cpu, rx_cpus=3 - cpu))
    ksoftirqd = int(run("pgrep", "-x", f"ksoftirqd/{cpu}").stdout)
    before = cpu_seconds(ksoftirqd)
    causes = daemon.cell(duration="3s", poll=poll)["causes"]
    assert cpu_seconds(ksoftirqd) - before > 1
    assert f"CPU {cpu}" not in "".join(causes.get("contended", [])), causes
    noted = f"CPU {cpu}" in "".join(causes.get("tasks_hidden", []))
    assert noted == (poll == "spin" and procfs != "/proc"), causes
