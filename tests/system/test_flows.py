"""Flows, against what the kernel's firewall sees of them."""
import json
import os
import signal
import socket

import pytest

from harness.client import over_all_tries
from harness.daemon import IDLE, section, settled_counts
from harness.flows import count_by_ports, wait_ports
from harness.support import wait_for

pytestmark = pytest.mark.punctual


@pytest.mark.parametrize("flows, streams, rate", [(64, 1, "2M"), (300, 7, "8M")])
def test_flows_have_equal_shares_and_no_threads(start, link, flows, streams, rate):
    link.cut_datagrams_apart()
    take = count_by_ports(link.rx)
    daemon = start(link.section("a", "udp", flows=flows, streams=streams, rate=rate, verify="yes")
                   + IDLE)
    daemon.wait_metric("path_received_messages_total", 4 * flows, path="a")
    assert len(os.listdir(f"/proc/{daemon.path('a')['tx']['pid']}/task")) <= streams + 2
    counts, seen = settled_counts(daemon), take()
    assert len(seen) == flows and len({to for _, to in seen}) == 1
    assert max(seen.values()) - min(seen.values()) <= (1 if streams == 1 else 2)
    assert counts["sent"] == counts["received"] == sum(seen.values())
    assert counts["lost"] == counts["corrupt"] == counts["reordered"] == 0


@pytest.mark.parametrize("streams", [1, 4])
def test_a_dead_flow_is_loss_and_no_stall(start, link, streams):
    """With four streams, it is all that one of them has."""
    link.cut_datagrams_apart()
    take = count_by_ports(link.rx)
    daemon = start(link.section("a", "udp", flows=4, streams=streams, rate="1M") + IDLE)
    ports = wait_ports(take, 4)
    link.rx.filter(f"udp sport {min(ports)[0]} udp length 1008 counter drop")
    # At 31 a second, this is well after the 3 s of a stall.
    metrics = daemon.wait_metric("path_lost_messages_total", 100, path="a")
    assert daemon.path("a")["state"] == "warm" and "stalled" not in daemon.log()
    assert metrics("path_rtt_seconds_count", path="a") >= 8
    assert settled_counts(daemon)["lost"] == link.rx.filtered_packets()


@pytest.mark.parametrize("flows", [1, 16])
def test_ports_outlast_workers_and_daemons_and_serve_trials(start, link, flows):
    take = count_by_ports(link.rx)
    config = link.section("a", "udp", flows=flows, rate="2M", batch=1)
    daemon = start(config)
    ports = wait_ports(take, flows)
    for end in ("tx", "rx"):
        os.kill(pid := daemon.path("a")[end]["pid"], signal.SIGKILL)
        wait_for(lambda: (now := daemon.path("a"))["state"] == "warm"
                 and now[end].get("pid") not in (None, pid), "a new worker")
        assert wait_ports(take, flows) == ports
    daemon.stop(signal.SIGKILL)
    daemon = start(config)
    assert wait_ports(take, flows) == ports
    daemon.reload(config + "warm = no\n")
    daemon.cell(rate="4M", duration="300ms")
    assert set(take()) == ports


def test_a_port_that_is_taken_moves_only_its_own_flow(start, link):
    take = count_by_ports(link.rx)
    config = link.section("a", "udp", flows=8, rate="2M", batch=1)
    daemon = start(config)
    ports = wait_ports(take, 8)
    daemon.stop()
    with link.tx.entered():
        other = socket.socket(type=socket.SOCK_DGRAM)
    with other:
        other.bind(("", min(ports)[0]))
        daemon = start(config)
        moved = wait_ports(take, 8)
    assert ports - moved == {min(ports)}

    twin = start(config)
    assert len(wait_ports(take, 16)) == 16
    for each in (daemon, twin):
        metrics = each.wait_metric("path_received_messages_total", 100, path="a")
        assert not any(count for _, count in metrics.find("path_stray_messages_total"))


def test_ports_stay_in_the_ephemeral_range_and_off_reserved_ones(start, link):
    link.tx.tune({"ipv4/ip_local_port_range": "40000 40009",
                  "ipv4/ip_local_reserved_ports": "40001,40004-40006"})
    take = count_by_ports(link.rx)
    daemon = start(link.section("a", "udp", flows=6, rate="2M", batch=1))
    assert {port - 40000 for port, _ in wait_ports(take, 6)} == {0, 2, 3, 7, 8, 9}
    daemon.reload(link.section("a", "udp", flows=7))
    wait_for(lambda: "ip_local_port_range" in (daemon.path("a")["error"] or ""), "the cause")


def test_a_sweep_names_only_cells_with_more_flows_and_counts_their_loss(start, link):
    link.cut_datagrams_apart()
    link.rx.filter("udp length 1008 numgen inc mod 50 0 counter drop")
    daemon = start(link.section("a", "udp", warm="no"))
    sweep = daemon.sweep(flows="1,1024", size=1000, rate="40M", duration="400ms")
    cells = sweep["cells"]
    assert [cell["settings"].get("flows") for cell in cells] == [None, 1024]
    assert "flows=1024" in daemon.cli("show", "--format", "markdown", sweep["id"]).stdout
    assert sum(over_all_tries(cell["trials"][0], "lost_messages")
               for cell in cells) == link.rx.filtered_packets()


def test_flows_at_full_rate_do_not_overflow_the_senders_own_queue(start, link):
    link.tx.run(*"tc qdisc replace dev va root tbf rate 200mbit burst 128k limit 600k".split())
    daemon = start(link.section("a", "udp", warm="no", flows=64))
    daemon.cell(size=1000, duration="500ms", poll="sleep")
    (queue,) = json.loads(link.tx.run(*"tc -j -s qdisc show dev va".split()).stdout)
    assert queue["drops"] == 0 and queue["overlimits"] > 0


def test_the_most_flows_run_warm(start):
    daemon = start(section("a", "udp", flows=1024, rate="16M") + IDLE)
    daemon.wait_metric("path_received_messages_total", 2048, path="a")
    counts = settled_counts(daemon)
    assert counts["sent"] == counts["received"]


def test_the_mtu_is_blamed_only_on_evidence_from_the_same_flow(start, link):
    """Any other port would get a small datagram through."""
    take = count_by_ports(link.rx)
    daemon = start(link.section("a", "udp", rate="1M", batch=1))
    ((source, _),) = wait_ports(take, 1)
    link.rx.filter(f"udp sport {source} drop")
    assert daemon.wait_state("a", "stalled")["error"] == "nothing arrived for 3.00 s"
    link.rx.filter(f"udp sport {source} udp length > 500 drop")
    wait_for(lambda: "compare the MTUs" in daemon.path("a")["error"], "the hint")


def test_a_narrow_route_is_found_on_the_one_flow_that_takes_it(start, link):
    take = count_by_ports(link.rx)
    daemon = start(link.section("a", "udp", flows=32, rate="1M", batch=1))
    sources = {source for source, _ in wait_ports(take, 32)}
    first = next(port for port in sources if port - 1 not in sources and port + 1 in sources)
    link.rx.filter(f"udp sport {first + 1} ip length > 1400 drop")
    (incident,) = wait_for(lambda: daemon.get("/api/v1/incidents?kind=mtu")["incidents"],
                           "the probes")
    assert (incident["value"], incident["usual"]) == (1400, 1500)
    assert daemon.path("a")["lost_messages"] == 0
