"""The routes of flows in a fabric of namespaces, against the kernel's own."""
import time

import pytest

from harness.daemon import section
from harness.support import wait_for

pytestmark = pytest.mark.punctual

PROBES_A_SECOND = 20


def flows_of(host, path="rail0"):
    return host.node.get(f"/api/v1/routes?path={path}")["flows"]


def wait_true_routes(lab, host, count):
    """Until every flow has reached its peer by the route that the kernel gives it."""
    def reached():
        flows = flows_of(host)
        return len(flows) == count and all(flow["reached"] for flow in flows) and flows

    def truth(flows):
        return [[hop or "*" for hop in route] for peer in dict.fromkeys(f["peer"] for f in flows)
                for route in lab.routes_of(host, peer, "udp", [
                    (flow["port"], flow["rx_port"]) for flow in flows if flow["peer"] == peer])]

    expected = truth(wait_for(reached, "every route", pause=0.5))
    wait_for(lambda: [flow["hops"] for flow in flows_of(host)] == expected, expected, pause=0.5)
    return flows_of(host)


def start_one_sender(lab, **keys):
    """The first host sends, and the others only receive."""
    sender, *others = lab.hosts
    for host in others:
        lab.start_daemon(host, lab.config(lab.paths(peer=None, tx_device=None, warm="no")))
    lab.start_daemon(sender, lab.config(lab.paths(rate="500k", **keys))).wait_ready()
    return sender


def count_probes(lab, host, match=""):
    """Returns a function that gives the packets with a short TTL that have left the host."""
    short = "ip ttl < 20" if lab.family == 4 else "ip6 hoplimit < 20"
    host.namespace.filter(f"meta l4proto udp {short} {match} counter", "output")
    return host.namespace.filtered_packets


def test_an_unprivileged_host_learns_every_route_within_its_bound(fabric, as_nobody):
    lab = fabric(as_nobody["parent"], leaves=2, spines=4, hosts=4)
    lab.drop_privileges()
    probes = count_probes(lab, lab.hosts[0], "ip dscp 26")
    began = time.monotonic()
    sender = start_one_sender(lab, peer="next:3", flows=16, dscp=26)
    flows = wait_true_routes(lab, sender, 48)
    hops = sum(len(flow["hops"]) for flow in flows)
    assert hops == 16 * (1 + 3 + 3)
    assert hops <= probes() <= PROBES_A_SECOND * (time.monotonic() - began + 1)
    assert probes() < 1.5 * hops
    metrics = sender.node.metrics()
    for name in "lost_messages", "stray_messages", "restarts", "route_changes":
        assert [value for _, value in metrics.find(f"path_{name}_total")] == [0, 0, 0], name


@pytest.mark.parametrize("family", [4, 6])
def test_switches_may_be_silent_or_answer_from_their_loopback(fabric, family):
    lab = fabric(leaves=2, spines=2, hosts=2, family=family)
    lab.spines[0].silence()
    lab.spines[1].answer_from_loopback()
    flows = wait_true_routes(lab, start_one_sender(lab, peer="next:1", flows=8), 8)
    assert {flow["hops"][1] for flow in flows} <= {"*", lab.spines[1].loopback}


def test_a_route_stands_while_its_spine_is_dead_and_changes_when_it_moves(fabric):
    lab = fabric(leaves=2, spines=2, hosts=2)
    sender = start_one_sender(lab, peer="next:1", flows=6)
    before = wait_true_routes(lab, sender, 6)
    (dead,) = (spine for spine in lab.spines if before[0]["hops"][1] in spine.addresses)
    moving = [flow["hops"][1] in dead.addresses for flow in before]
    past_the_leaf = count_probes(lab, sender, "ip ttl 5")

    dead.kill()
    wait_for(lambda: past_the_leaf() > sum(moving), "traces that find nothing more", pause=0.5)
    assert [flow["hops"] for flow in flows_of(sender)] == [flow["hops"] for flow in before]

    lab.leaves[0].use_spines([spine for spine in lab.spines if spine is not dead])
    lab.leaves[1].use_spines([spine for spine in lab.spines if spine is not dead])
    assert [flow["changes"] for flow in wait_true_routes(lab, sender, 6)] == moving
    assert sender.node.metrics()("path_route_changes_total") == sum(moving)
    assert sender.node.log().count("changed its route") == 1


def test_a_cable_has_no_hops_and_loopback_is_not_traced(start, link):
    link.tx.filter("udp length 28 counter", "output")
    daemon = start(link.section("cable", "udp", flows=2)
                   + section("local", "udp", tx_netns=link.tx.name, rx_netns=link.tx.name))

    def routes(path):
        return [(flow["hops"], flow["reached"])
                for flow in daemon.get(f"/api/v1/routes?path={path}")["flows"]]
    wait_for(lambda: routes("cable") == [([], True)] * 2, "both routes")
    assert routes("local") == [([], False)]
    assert link.tx.filtered_packets() == 2
