"""TCP's flows and their routes in a fabric of namespaces, against the kernel's own routes."""
import pytest

from harness.fabric import set_rules
from harness.support import wait_for

pytestmark = pytest.mark.punctual

FLOWS = 12


def flows_of(host):
    return host.node.get("/api/v1/routes?path=rail0")["flows"]


def start_sender(lab):
    sender, receiver = lab.hosts
    lab.start_daemon(receiver, lab.config(lab.paths("tcp", peer=None, tx_device=None, warm="no")))
    config = lab.config(lab.paths("tcp", peer="next:1", flows=FLOWS, size=1001, verify="yes"))
    lab.start_daemon(sender, config).wait_ready()
    return sender


def wait_true_routes(lab):
    sender, receiver = lab.hosts
    wait_for(lambda: sum(flow["reached"] for flow in flows_of(sender)) == FLOWS, "every route",
             pause=0.5)
    ports = [(flow["port"], flow["rx_port"]) for flow in flows_of(sender)]
    truth = [[hop or "*" for hop in route]
             for route in lab.routes_of(sender, receiver, "tcp", ports)]
    wait_for(lambda: [flow["hops"] for flow in flows_of(sender)] == truth, truth, pause=0.5)
    return truth


def assert_nothing_was_lost(node):
    node.pause()
    node.wait_state("rail0", "paused")

    def total(name):
        return node.metrics()(f"path_{name}_total", path="rail0")
    wait_for(lambda: total("sent_bytes") == total("received_bytes"), "every byte")
    assert total("sent_messages") == total("received_messages") > 0
    assert total("corrupt_messages") == total("stray_messages") == total("restarts") == 0


@pytest.mark.parametrize("family", [4, 6])
def test_an_unprivileged_host_traces_every_flow_and_loses_no_message(fabric, as_nobody, family):
    """The delay lets probes meet handshakes, and data, that are still on their way."""
    lab = fabric(as_nobody["parent"], leaves=2, spines=3, hosts=2, family=family)
    lab.drop_privileges()
    lab.spines[0].silence()
    lab.delay(lab.leaves[1], lab.hosts[1], 0.005, megabits=10)
    short = "ip ttl < 20" if family == 4 else "ip6 hoplimit < 20"
    set_rules(lab.hosts[0].namespace, "inet probes", "output",
              [f"meta l4proto tcp {short} tcp flags != syn counter"])
    sender = start_sender(lab)
    assert len({tuple(route) for route in wait_true_routes(lab)}) > 1
    assert_nothing_was_lost(sender.node)
    assert sender.namespace.filtered_packets() == 0


def test_a_dead_spine_breaks_just_its_flows_until_it_is_mended(fabric):
    lab = fabric(leaves=2, spines=2, hosts=2)
    sender = start_sender(lab)
    routes = wait_true_routes(lab)
    (dead,) = (spine for spine in lab.spines if routes[0][1] in spine.addresses)
    # A flow also needs its way back.
    lab.leaves[1].use_spines([spine for spine in lab.spines if spine is not dead])
    crossing = [route[1] in dead.addresses for route in routes]

    def dead_flows():
        return [flow["state"] == "dead" for flow in flows_of(sender)]
    dead.kill()
    wait_for(lambda: dead_flows() == crossing, "the spine's flows to be dead")
    assert [flow["hops"] for flow in flows_of(sender)] == routes
    dead.mend()
    wait_for(lambda: not any(dead_flows()), "them to recover")
    assert sender.node.metrics()("path_restarts_total", path="rail0") == 0
