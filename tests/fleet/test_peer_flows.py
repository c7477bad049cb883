"""Flows between hosts."""
import signal

import pytest

from harness.cluster import rail
from harness.flows import count_by_ports, wait_ports
from harness.support import wait_for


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
