"""Verdicts on real trials, and on warm traffic."""
import os
import platform
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness.client import over_all_tries
from harness.daemon import section
from harness.support import Process, need_two_cpus, wait_for

SHAPER = "tc qdisc replace dev va root tbf rate 5mbit burst 8k limit 8k".split()


@pytest.mark.quiet
def test_a_busy_loop_is_named_and_an_undisturbed_trial_is_not_contended(start, tmp_path):
    first, second = need_two_cpus()
    daemon = start(section("a", "udp", tx_cpus=first, rx_cpus=second))
    hog = shutil.copy("/bin/sh", tmp_path / "the (hog) 1")
    with Process("taskset", "-c", second, hog, "-c", "while :; do :; done") as rival:
        for cell in daemon.sweep(rate=["max", "1M"], duration="500ms")["cells"]:
            assert "contended" in cell["flags"] and cell["status"] == "suspect"
            assert any(f"CPU {second} (rx)" in note and f"the (hog) 1 (pid {rival.pid})" in note
                       for note in cell["notes"])
            assert "contended" in cell["trials"][0]["discarded"]["flags"]
        daemon.wait_metric("cpu_foreign_seconds_total", 0.5, cpu=second)

    # The host may have business of its own, so one clean trial is waited for.
    cell = wait_for(lambda: (lambda cell: cell["status"] == "valid" and cell)(
        daemon.cell(duration="500ms")), "an undisturbed trial")
    assert (cell["wire"], cell["flags"]) == ("local", [])
    assert cell["limited_by"] in ("sender_cpu", "receiver_cpu")
    assert daemon.metrics()("path_wire", verdict="local") == 1


def test_a_trial_says_when_contention_was_not_looked_for(start):
    daemon = start(section("a", "udp", warm="no", tx_cpus="none", rx_cpus=need_two_cpus()[0]))
    cell = daemon.cell(rate="100M", duration="300ms")
    (note,) = cell["causes"]["contention_unknown"]
    assert note.startswith("Contention was not looked for at tx:")
    assert note in cell["notes"] and note in cell["trials"][0]["notes"]


@pytest.mark.quiet
def test_on_a_busy_host_a_report_says_each_cause_once(start):
    first, second = need_two_cpus()
    daemon = start("".join(section(name, name, warm="no", tx_cpus=first, rx_cpus=second)
                           for name in ("tcp", "udp")))
    with Process("taskset", "-c", second, "sh", "-c", "while :; do :; done") as rival:
        sweep = daemon.sweep(size="64:1K:4", duration="200ms")
    remarks = [line for line in daemon.cli("show", sweep["id"]).stdout.splitlines() if ". " in line]
    causes = {cause for cell in sweep["cells"] for cause in cell["causes"]}
    assert len(remarks) == len(causes)
    (remark,) = (line for line in remarks if "contended" in line)
    assert "6 of 6 cells" in remark and f"(pid {rival.pid})" in remark
    assert "keep them off the path's CPUs" in remark


def test_on_veth_the_wire_is_unknown_and_the_sweep_records_its_host(start, link):
    link.tx.ip("link set va mtu 4000")
    link.rx.ip("link set vb mtu 4000")
    daemon = start(link.section("a", "tcp"))
    sweep = daemon.sweep(rate="10M")
    (cell,) = sweep["cells"]
    assert cell["wire"] == "unknown" and "not_crossed" not in cell["flags"]
    assert any("no phy counters" in note for note in cell["notes"])
    assert "wire_bps" not in cell["measures"]

    host = sweep["host"]
    assert host["kernel"] == platform.release() and host["cpu"]
    assert host["libraries"]["glibc"] == platform.libc_ver()[1]
    assert [(port["device"], port["netns"], port["driver"], port["mtu"])
            for port in host["ports"]] == [
        ("va", link.tx.name, "veth", 4000), ("vb", link.rx.name, "veth", 4000)]

    metrics = daemon.wait_metric("port_up", 1, device="vb", netns=link.rx.name)
    assert metrics("path_wire", verdict="unknown") == 1
    assert metrics("port_phy_rx_bytes_total", device="vb") is None


def test_a_link_at_another_speed_is_invalid(start, link):
    cell = start(link.section("a", "udp", link_speed="100G", warm="no")).cell(rate="1M")
    assert "wrong_link_speed" in cell["flags"] and cell["status"] == "invalid"


def test_a_link_that_flaps_is_flagged(start, link):
    daemon = start(link.section("a", "udp", warm="no"))
    sweep_id = daemon.submit(rate="1M", duration="500ms", repeats=1)

    def flap_until_done():
        link.rx.ip("link set vb down")
        link.rx.ip("link set vb up")
        return daemon.get(f"/api/v1/sweeps/{sweep_id}?wait=200ms")["state"] not in ("queued",
                                                                                    "running")
    wait_for(flap_until_done, "the sweep")
    (cell,) = daemon.result(sweep_id)["cells"]
    assert "link_flap" in cell["flags"] or cell["status"] == "failed"


def test_losses_in_a_qdisc_are_placed_there(start, link):
    link.tx.run(*SHAPER)
    daemon = start(link.section("a", "udp", batch=1, warm="no"))
    (trial,) = daemon.cell(rate="10M", duration="500ms")["trials"]
    dropped = int(link.tx.run("tc", "-s", "qdisc", "show", "dev", "va").stdout.split("dropped ")[1]
                  .split(",")[0])
    assert trial["drops"] == {"qdisc": trial["lost_messages"]}
    assert 0 < dropped - 5 <= over_all_tries(trial, "lost_messages") <= dropped

    daemon.reload(link.section("a", "udp", batch=1))
    metrics = daemon.wait_metric("path_drops_total", 500, place="qdisc")
    assert sum(count for _,
               count in metrics.find("path_drops_total")) <= metrics("path_lost_messages_total")


def test_losses_in_the_socket_buffer_are_placed_there(start, namespace):
    """The receiver stops for only a part of the trial, and so leaves nothing unread."""
    def wait_count(name, least):
        """Of sends, which have 65 messages each. The whole trial has 11,500."""
        def count():
            snmp = Path(f"/proc/{receiver}/net/snmp").read_text()
            names, values = (line.split() for line in re.findall("(?m)^Udp:.*", snmp))
            return int(values[names.index(name)])
        wait_for(lambda: count() >= least, name, pause=0.01)

    place = namespace()
    daemon = start(section("a", "udp", tx_netns=place.name, rx_netns=place.name, tx_cpus="none",
                           rx_cpus="none", warm="no"))
    sweep_id = daemon.submit(rate="2G", duration="3s", warmup=0, repeats=1)
    receiver = wait_for(lambda: daemon.path("a")["rx"].get("pid"), "the receiver")
    wait_count("InDatagrams", 1000)
    os.kill(receiver, signal.SIGSTOP)
    try:
        wait_count("RcvbufErrors", 600)
    finally:
        os.kill(receiver, signal.SIGCONT)
    (cell,) = daemon.result(sweep_id)["cells"]
    (trial,) = cell["trials"]
    assert 0.99 * trial["lost_messages"] < trial["drops"]["socket_buffer"] <= trial["lost_messages"]
    assert cell["limited_by"] == "receiver_cpu"
