"""Flows between hosts."""
import signal

import pytest

from harness.cluster import rail
from harness.flows import count_by_ports, wait_ports
from harness.support import wait_for

pytestmark = pytest.mark.punctual


@pytest.mark.parametrize("rx_port", [None, 7000])
def test_ports_outlast_the_death_of_either_daemon(cluster, rx_port):
    """The receiver still has the dead sender's end when its successor asks."""
    hosts = cluster(2)
    paths = rail(0, "udp", peer="node2", flows=16, batch=1, rx_port=rx_port)
    take = count_by_ports(hosts.hosts[1].namespace, "rail0")
    nodes = hosts.start(paths)
    ports = wait_ports(take, 16)
    for index, node in enumerate(list(nodes)):
        receiver = nodes[0].path("rail0")["rx"]["pid"]
        node.stop(signal.SIGKILL)
        nodes[index] = node.place.start(hosts.config(paths))
        wait_for(lambda: (now := nodes[0].path("rail0"))["state"] == "warm"
                 and now["rx"].get("pid") not in (None, receiver), "a new run")
        assert wait_ports(take, 16) == ports


def test_a_peer_tells_exactly_what_each_flow_lost(cluster):
    hosts = cluster(2)
    far_side = hosts.hosts[1].namespace
    take = count_by_ports(far_side, "rail0")
    sender, _ = hosts.start(rail(0, "udp", peer="node2", flows=16, streams=3, batch=1))
    ports = wait_ports(take, 16)
    source, _ = max(ports)

    def flows():
        return sender.get("/api/v1/routes?path=rail0")["flows"]

    # The counts of a flow cover only its present route.
    wait_for(lambda: all(flow["reached"] and flow["sent"] for flow in flows()), "the routes")
    assert {(flow["port"], flow["rx_port"]) for flow in flows()} == ports
    far_side.filter(f"udp sport {source} udp length 1008 numgen inc mod 100000 < 7 counter drop")
    wait_for(lambda: sum(flow["lost"] for flow in flows()) >= 7, "the loss")
    assert {flow["port"]: flow["lost"] for flow in flows() if flow["lost"]} == {
        source: far_side.filtered_packets()}
