"""What one sender makes of its own flows, with the kernel's routes as the truth."""
import pytest

from harness.incidents import kinds, wait_incident
from harness.support import wait_for

pytestmark = pytest.mark.punctual


def test_the_flows_of_a_bad_link_are_told_from_the_others(fabric):
    lab = fabric(leaves=2, spines=4, hosts=2)
    sender, peer = lab.hosts
    node = lab.start(lab.paths(peer="next:1"))[0]

    def flows():
        return node.get("/api/v1/routes?path=rail0")["flows"]

    def in_state(state):
        return {flow["flow"] for flow in flows() if flow["state"] == state}

    def crossing(link):
        return {number for number, own in enumerate(links) if link in own}

    wait_for(lambda: len(flows()) == 64 and all(flow["reached"] and "rtt_seconds" in flow
                                                for flow in flows()), "the routes and echoes")
    ports = [(flow["port"], flow["rx_port"]) for flow in flows()]
    assert [flow["hops"] for flow in flows()] == lab.routes_of(sender, peer, "udp", ports)
    before = node.path("rail0")
    assert not before["degraded"]
    node.wait_metric("path_rtt_seconds_count", 128)

    links = lab.links_of_flows(sender, peer, "udp", ports)
    dead, slow, slow_back = (lab.link(sender.leaf, lab.spines[0]),
                             lab.link(lab.spines[1], peer.leaf), lab.link(peer.leaf, lab.spines[2]))
    dead.lose(1)
    slow.delay(0.02)
    slow_back.delay(0.02)
    wait_for(lambda: in_state("dead") == crossing(dead) and in_state("slow") == crossing(slow),
             "the flows of those links")
    loss = wait_incident(node, "loss")
    assert loss["blame"] == "fabric"
    assert loss["value"] == pytest.approx(len(crossing(dead)) / 64, rel=0.2)
    assert wait_incident(node, "latency")["blame"] == "fabric"
    path = node.path("rail0")
    assert (path["state"], path["degraded"]) == ("warm", True)
    assert path["restarts"] == before["restarts"]
    assert node.metrics()("path_flows", state="dead") == len(crossing(dead))
    assert "down" not in kinds(node)
    assert [flow["hops"] for flow in flows()] == lab.routes_of(sender, peer, "udp", ports)

    for query, status in ("", 400), ("path=none", 404), ("path=rail0&peer=none", 404):
        assert node.request("GET", f"/api/v1/routes?{query}").status == status
