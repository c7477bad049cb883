"""Sweeps in which the peer sends."""
import signal

import pytest

from harness.client import over_all_tries, value
from harness.cluster import PORT, rail
from harness.daemon import section
from harness.support import wait_for

ASKED = {"rate": "8M", "duration": "300ms"}
EVERY_TENTH = "iifname rail0 meta length > 500 numgen inc mod 10 == 0 counter drop"


def test_a_one_way_fault_shows_in_its_own_direction_only(cluster):
    hosts = cluster(3)
    first, second, _ = hosts.start(rail(0, "udp", batch=1) + rail(0, name="tcp", warm="no"))
    here = hosts.hosts[0].namespace
    here.filter(f"ip saddr 10.101.0.2 meta l4proto udp {EVERY_TENTH}")
    sweep = first.sweep(path="rail0", direction="in", **ASKED)
    (back,), (trial,) = sweep["cells"], sweep["cells"][0]["trials"]
    assert over_all_tries(trial, "lost_messages") == here.filtered_packets() > 0
    assert [(port["role"], port.get("host")) for port in trial["ports"]] == [
        ("tx", "node2"), ("rx", None)]
    assert {port.get("host") for port in sweep["host"]["ports"]} == {"node2", None}
    assert sweep["host"]["peers"]["node2"]["name"] == "node2"
    shown = first.cli("show", sweep["id"], "--format", "markdown", check=False).stdout
    assert "rail0 from node2" in shown and "rail0 to node2" not in shown

    out = first.cell(path="rail0", **ASKED)
    assert out["cell"] == "size=1000 rate=8Mbit batch=1 poll=sleep peer=node2"
    assert back["cell"] == out["cell"].replace(" peer", " direction=in peer")
    assert value(out, "loss_ratio") == 0

    cells = first.sweep(path="rail0", peer="node[2-3]", direction="both", together=True,
                        **ASKED)["cells"]
    assert [(cell["peer"], cell["settings"]["direction"], round(value(cell, "loss_ratio"), 1))
            for cell in cells] == [("node2", "both-out", 0), ("node2", "both-in", 0.1),
                                   ("node3", "both-out", 0), ("node3", "both-in", 0)]
    assert not any("foreign_traffic" in cell["flags"] for cell in cells)
    assert value(first.cell(path="tcp", direction="in", **ASKED), "throughput_bps") > 0
    assert second.listed() == []
    wait_for(lambda: [(path["peer"], path["state"]) for path in second.status()["paths"]
                      if path["name"] == "rail0"] == [("node3", "warm")], "the ring as it was")


def test_both_ways_flow_at_once_and_a_pause_of_the_peer_ends_them(cluster):
    hosts = cluster(2)
    first, second = hosts.start(rail(0, "udp", warm="no"))
    counters = [host.namespace for host in hosts.hosts]
    for namespace in counters:
        namespace.filter("iifname rail0 meta length > 500 counter")
    sweep = first.submit(direction="both", rate="1M", duration="1h", repeats=1)
    wait_for(lambda: all(each.filtered_packets() > 20 for each in counters), "traffic both ways")
    second.pause()
    wait_for(lambda: not second.workers(), "the peer's workers to end")
    cells = first.result(sweep)["cells"]
    assert len(cells) == 2 and all("paused" in cell["error"] for cell in cells)
    assert first.cli("sweep", "--direction", "in", "--detailed-exit", "--repeats", "1",
                     check=False).returncode == 3

    second.resume()
    second.pause(holder="job")
    assert "error" not in first.cell(direction="in", holder="job", **ASKED)
    wait_for(lambda: not second.workers(), "the paused peer's workers to end")


def test_a_failure_among_inbound_paths_names_its_sender(cluster):
    hosts = cluster(2)
    paths = rail(0, "udp", warm="no")
    first = hosts.hosts[0].start(hosts.config(paths + rail(0, "udp", name="b", warm="no")))
    hosts.hosts[1].start(hosts.config(
        paths + rail(0, "udp", name="b", warm="no", tx_device="missing0")))
    for cell in first.sweep(direction="in", together=True, **ASKED)["cells"]:
        assert cell["error"].startswith("from node2: b: "), cell["error"]


@pytest.mark.parametrize("ending", ["cancel", "kill"])
def test_the_peer_stops_sending_when_the_sweep_is_gone(cluster, ending):
    first, second = cluster(2).start(rail(0, "udp", warm="no"))
    sweep = first.submit(direction="in", rate="1M", duration="1h", repeats=1)
    wait_for(second.workers, "the peer to send")
    if ending == "cancel":
        first.request("DELETE", f"/api/v1/sweeps/{sweep}")
    else:
        first.stop(signal.SIGKILL)
    wait_for(lambda: not second.workers() and not second.status()["fleet"].get("locked_by"),
             "the peer to be free")


@pytest.mark.parametrize("limited", [0, 1])
def test_the_max_rate_of_either_host_holds(cluster, limited):
    hosts = cluster(2)
    first, _ = (host.start(hosts.config(rail(0, "udp", warm="no"),
                                        "max_rate = 4M" if number == limited else ""))
                for number, host in enumerate(hosts.hosts))
    assert "max_rate is 4Mbit" in first.cell(direction="in", **ASKED)["error"]
    assert "error" not in first.cell(direction="in", rate="4M")


def test_a_host_sends_only_under_a_lock_and_to_a_daemon_that_has_asked(cluster):
    hosts = cluster(2)
    _, second = hosts.start(rail(0, "udp", warm="no"))
    header = {"protocol": 1, "from": "node1", "party": "p"}
    order = {"party": "p", "duration_ns": 10**8,
             "paths": [{"path": "rail0", "transport": "udp", "settings": {"rate": 10**6}}]}

    def refusal(number, **changes):
        return wait_for(lambda: second.request("POST", f"/api/v1/trials/{number}", {
            **header, "order": {**order, **changes}}).json().get("refusal"), "a refusal")
    assert "no lock" in refusal(1)
    second.request("POST", "/api/v1/locks/1", {**header, "firm": True})
    assert "node1 has not asked" in refusal(2)
    assert "no [path x]" in refusal(3, paths=[{"path": "x", "transport": "udp"}])
    assert second.request("POST", "/api/v1/trials/4",
                          {**header, "order": {**order, "paths": []}}).status == 400
    assert not second.workers()


def test_two_hosts_that_know_each_other_by_url_need_no_fleet(cluster):
    hosts = cluster(2)
    first, _ = (host.start(f"[daemon]\ntoken_file = {hosts.token_file}\n" + section(
        "a", "tcp", warm="no", peer=f"http://10.100.0.{3 - host.number}:{PORT}"))
        for host in hosts.hosts)
    assert value(first.cell(direction="in", **ASKED), "throughput_bps") > 0
