"""The fleet names what was broken in a fabric. tests/release has every link, and more faults."""
import pytest

from harness.faults import at, at_link, at_switch, open_faults, start_lab, wait_named
from harness.support import wait_for


@pytest.mark.punctual
def test_a_lossy_link_a_dead_spine_and_a_killed_daemon_are_named(fabric):
    lab = fabric()
    nodes = start_lab(lab)
    assert not open_faults(nodes[0])

    link = lab.link("leaf2", "spine3")
    link.lose(0.01)
    wait_named(nodes[7], at_link(link, "loss"))
    # A link is named after some ten random losses, which may well be half or twice the mean.
    (fault,) = wait_named(nodes[7], lambda it: at_link(link, "loss")(it) and it["flows_bad"] >= 35)
    assert 0.003 < fault["value"] < 0.03
    assert {path["host"] for path in fault["paths"]} == {"node3", "node4"}

    lab.kill_switch("spine1")
    lab.kill_daemon("node1")
    wait_named(nodes[7], at_link(link, "loss"), at_switch(lab.find("spine1")),
               at(kind="host", host="node1"))

    places = {labels["place"] for node in nodes[1:] for labels, _ in
              node.wait_metric("fault_open", 1, kind="switch").find("fault_open", kind="switch")}
    assert len(places) == 1 and places <= lab.find("spine1").addresses
    nodes[2].wait_metric("link_suspect", 1, to=link.into.hop)
    assert not nodes[6].metrics().find("link_suspect")
    wait_for(lambda: link.into.hop in nodes[2].cli("check", check=False).stdout, "check to name it")
    checked = nodes[2].cli("check", check=False)
    assert checked.returncode == 1 and "blame: fabric" in checked.stdout
    assert " of 64 flows" in nodes[2].cli("status").stdout
