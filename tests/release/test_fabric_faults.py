"""Every fault that the lab can make, on 4 leaves, 4 spines and 8 hosts. -s shows the seconds."""
import time

import pytest

from harness.faults import are, at, at_link, at_switch, open_faults, start_lab, wait_named
from harness.prometheus import scrape_cluster
from harness.support import wait_for

pytestmark = pytest.mark.punctual

ROUTES = "/api/v1/routes?path=rail0"
# The lab's certificates do expire soon.
FIRING = 'ALERTS{alertstate="firing", alertname!="WarmwireCertificateExpiring"}'
LEARNING_SECONDS = 20
LONGER_THAN_THE_COUNTS = 65


def hold(condition, seconds):
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        condition()
        time.sleep(1)


def assert_sound(node):
    assert not open_faults(node)


@pytest.mark.parametrize("turn", range(4))
@pytest.mark.parametrize("way", ["up", "down"])
@pytest.mark.parametrize("symptom, size", [("loss", 0.01), ("latency", 0.02)])
def test_each_of_the_32_links_is_named(fabric, symptom, size, way, turn):
    """Links of different spines share no flow, so four at a time are each as if alone."""
    lab = fabric()
    nodes = start_lab(lab)
    hold(lambda: assert_sound(nodes[0]), LEARNING_SECONDS if symptom == "latency" else 1)
    links = [lab.link(leaf, spine) if way == "up" else lab.link(spine, leaf)
             for leaf, spine in zip(lab.leaves[turn:] + lab.leaves[:turn], lab.spines)]
    for link in links:
        (link.lose if symptom == "loss" else link.delay)(size)
    faults = wait_named(nodes[turn], *(at_link(link, symptom) for link in links))
    assert all(size / 4 < fault["value"] < size * 4 for fault in faults), faults


def test_a_dead_spine_is_one_fault_for_as_long_as_it_is_dead(fabric):
    lab = fabric()
    nodes = start_lab(lab)
    spine = lab.find("spine2")
    spine.kill()
    wait_named(nodes[0], at_switch(spine))
    for node in nodes:
        node.wait_metric("fault_open", 1, kind="switch", symptom="down")
    (first,) = open_faults(nodes[5])

    def unchanged():
        faults = open_faults(nodes[5])
        assert are(faults, at(address=first["address"], began=first["began"])), faults
        for node in nodes:
            ((labels, _),) = node.metrics().find("fault_open", symptom="down")
            assert labels["place"] == first["address"]
            assert node.cli("check", check=False).returncode == 1
    hold(unchanged, LONGER_THAN_THE_COUNTS)

    spine.mend()
    wait_named(nodes[0])
    for node in nodes:
        wait_for(lambda: not node.status()["incidents"] and not node.metrics().find("fault_open"),
                 "the incidents to end", patience=90, pause=1)
    for host in lab.hosts:
        host.node.stop()
        lab.start_daemon(host)
    (past,) = [fault for fault in lab.hosts[3].node.get("/api/v1/fleet?since=1h")["faults"]
               if fault["symptom"] != "latency"]
    assert (past["address"], past["began"]) == (first["address"], first["began"]) and past["ended"]


def test_a_cable_and_then_several_faults_at_once(fabric):
    lab = fabric()
    nodes = start_lab(lab)
    hold(lambda: assert_sound(nodes[0]), LEARNING_SECONDS)
    for link in lab.cable_of("node5"):
        link.lose(0.01)
    cable = at(kind="cable", host="node5", device="rail0", symptom="loss")
    wait_named(nodes[1], cable)

    lossy, slow = lab.link("spine1", "leaf1"), lab.link("leaf2", "spine3")
    lossy.lose(0.05)
    slow.delay(0.02)
    lab.kill_switch("spine4")
    lab.kill_daemon("node8")
    wait_named(nodes[1], cable, at_link(lossy, "loss"), at_link(slow, "latency"),
               at_switch(lab.find("spine4")), at(kind="host", host="node8"))


def test_a_host_that_a_dead_leaf_cuts_off_is_never_critical(fabric):
    lab = fabric()
    nodes = start_lab(lab)
    for node in nodes:
        wait_for(lambda: all(flow["reached"] for flow in node.get(ROUTES)["flows"]),
                 "the route of every flow", patience=180, pause=1)
    lab.kill_switch("leaf2")

    def not_critical():
        checked = nodes[2].cli("check", check=False)
        assert checked.returncode < 2, checked.stdout
    hold(not_critical, 45)
    wait_named(nodes[0], at_switch(lab.find("leaf2")))
    assert all(path["error"] for path in nodes[2].status()["paths"])


def test_with_silent_switches_it_is_the_fabric_and_no_host(fabric):
    lab = fabric()
    for switch in lab.switches:
        switch.silence()
    nodes = start_lab(lab, traced=False)
    lab.lose("leaf3", "spine2", 0.01)
    wait_named(nodes[0], at(kind="fabric", symptom="loss"))

    def no_host_is_blamed():
        assert {fault["kind"] for fault in open_faults(nodes[0])} == {"fabric"}
        assert {incident["blame"] for node in nodes for incident in node.status()["incidents"]
                if incident["kind"] == "loss"} <= {"fabric", "unknown"}
    hold(no_host_is_blamed, 30)


@pytest.mark.parametrize("transport, family", [("tcp", 4), ("udp", 6)])
def test_tcp_and_ipv6_name_a_lossy_link_and_a_dead_spine(fabric, transport, family):
    lab = fabric(family=family)
    nodes = start_lab(lab, transport=transport)
    assert_sound(nodes[0])
    link = lab.link("spine3", "leaf2")
    link.lose(0.02)
    wait_named(nodes[0], at_link(link, "loss"))
    lab.kill_switch("spine1")
    wait_named(nodes[0], at_link(link, "loss"), at_switch(lab.find("spine1")))


def test_a_lossy_link_is_one_alert_that_pages_no_host(fabric):
    lab = fabric()
    start_lab(lab)
    rows, link = scrape_cluster(lab), lab.link("leaf1", "spine2")

    def firing():
        alerts = {(row["metric"]["alertname"], row["metric"].get("place", "").split(" ")[-1])
                  for row in rows(FIRING)}
        assert alerts <= {("WarmwireFabricFault", link.into.hop)}, rows(FIRING)
        return alerts
    link.lose(0.02)
    wait_for(firing, "the alert", patience=240, pause=2)
    hold(firing, 60)
    link.mend()
    wait_for(lambda: not firing(), "the alert to resolve", patience=240, pause=2)
    hold(firing, 45)
