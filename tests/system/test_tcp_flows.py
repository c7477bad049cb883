"""TCP's flows, against what the kernel says of their connections."""
import os
import re
import signal

import pytest

from harness.daemon import IDLE, settled_counts
from harness.support import wait_for

pytestmark = pytest.mark.punctual


def connections(namespace):
    """For the two ports of each that is established, the counts that ss gives."""
    listed = namespace.run("ss", "-HOtni", "state", "established").stdout
    return {tuple(int(end.rsplit(":", 1)[1]) for end in line.split()[2:4]):
            {name: int(count) for name, count in re.findall(r"(\w+):(\d+)(?= )", line)}
            for line in listed.splitlines()}


def acknowledged(namespace):
    return {ports: counts.get("bytes_acked", 0) for ports, counts in connections(namespace).items()}


def wait_carrying(namespace, flows):
    """Returns the ports of that many connections, once each has delivered something."""
    before, seen = acknowledged(namespace), set()

    def carrying():
        # A flow whose route is traced connects again, and counts from 0.
        seen.update(ports for ports, count in acknowledged(namespace).items()
                    if count > 100 and count != before.get(ports))
        return len(seen) >= flows
    wait_for(carrying, f"{flows} flows to carry data", pause=0.1)
    return seen


def dead_flows(daemon):
    return {(flow["port"], flow["rx_port"]) for flow in daemon.get("/api/v1/routes?path=a")["flows"]
            if flow["state"] == "dead"}


def from_ports(ports):
    return f"tcp sport {{ {', '.join(str(source) for source, _ in ports)} }}"


@pytest.mark.parametrize("flows, keys", [
    (64, {"rate": "2M", "verify": "yes"}),
    (1024, {"rate": "40M", "size": 1001, "streams": 3, "verify": "yes", "rx_address": "fd77::2"}),
    (5, {"rate": "100M", "size": "3M", "copy": "no"})])
def test_each_flow_has_a_connection_and_none_a_thread(start, link, flows, keys):
    daemon = start(link.section("a", "tcp", flows=flows, **keys) + IDLE)
    assert len({to for _, to in wait_carrying(link.tx, flows)}) == 1
    assert len(os.listdir(f"/proc/{daemon.path('a')['tx']['pid']}/task")) <= 3 + 2
    if "verify" in keys:
        daemon.wait_metric("path_network_rtt_seconds_count", 1, path="a")
    counts = settled_counts(daemon)
    assert counts["sent"] == counts["received"] and not counts["corrupt"]
    assert daemon.metrics()("path_stray_messages_total", path="a") == 0


@pytest.mark.parametrize("flows", [1, 16])
def test_ports_outlast_workers_and_daemons(start, link, flows):
    config = link.section("a", "tcp", flows=flows, rate="100M")
    daemon = start(config)
    ports = wait_carrying(link.tx, flows)
    for end in ("tx", "rx"):
        os.kill(pid := daemon.path("a")[end]["pid"], signal.SIGKILL)
        wait_for(lambda: (now := daemon.path("a"))["state"] == "warm"
                 and now[end].get("pid") not in (None, pid), "a new worker")
        assert wait_carrying(link.tx, flows) == ports
    daemon.stop()
    start(config)
    assert wait_carrying(link.tx, flows) == ports


def test_dead_flows_stop_no_other_and_come_back_on_their_ports(start, link):
    """One dies before it has connected, and one after, which leaves the receiver half open."""
    config = link.section("a", "tcp", flows=4, streams=2, rate="8M", size=10007, verify="yes")
    daemon = start(config + IDLE)
    ports = sorted(wait_carrying(link.tx, 4))
    daemon.stop()
    link.rx.filter(f"{from_ports(ports[:1])} drop")
    daemon = start(config + IDLE)
    assert wait_carrying(link.tx, 3) == set(ports[1:])
    link.rx.filter(f"{from_ports(ports[:2])} drop")
    wait_for(lambda: dead_flows(daemon) == set(ports[:2]), "both to be dead")
    assert wait_carrying(link.tx, 2) == set(ports[2:])

    link.rx.filter(None)
    assert wait_carrying(link.tx, 4) == set(ports)
    wait_for(lambda: not dead_flows(daemon), "both to recover")
    assert "stalled" not in daemon.log() and "failed" not in daemon.log()
    metrics = daemon.metrics()
    assert metrics("path_restarts_total", path="a") == 0
    assert metrics("path_stray_messages_total", path="a") == 0
    assert metrics("path_corrupt_messages_total", path="a") == 0


def test_a_trial_with_a_dead_flow_has_no_result(start, link):
    config = link.section("a", "tcp", flows=8, rate="100M")
    daemon = start(config)
    dead = from_ports([min(wait_carrying(link.tx, 8))])
    daemon.reload(config + "warm = no\n")
    (trial,) = daemon.cell(rate="max", duration="300ms", poll="sleep")["trials"]
    assert trial["sent_bytes"] == trial["received_bytes"] > 0

    link.rx.filter(f"{dead} drop")
    sweep = daemon.sweep()
    assert sweep["state"] == "failed" and "1 of 8 flows cannot connect" in sweep["error"]
    link.rx.filter(f"{dead} meta length > 200 drop")
    cell = daemon.cell(rate="max", duration="300ms", poll="sleep")
    assert "stalled" in cell["flags"] and cell["status"] == "suspect"


@pytest.mark.parametrize("flows, lost", [(1, "large packets"), (4, "large packets"), (4, "all")])
def test_the_mtu_is_named_only_where_small_packets_pass(start, link, flows, lost):
    if lost == "large packets":
        link.rx.filter("meta l4proto tcp meta length > 1000 drop")
    daemon = start(link.section("a", "tcp", flows=flows, rate="8M"), ready=False)
    if lost == "all":
        wait_carrying(link.tx, flows)
        link.rx.filter("meta l4proto tcp drop")
    error = daemon.wait_state("a", "stalled")["error"]
    assert ("compare the MTUs" in error) == (lost == "large packets")
