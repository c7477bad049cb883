"""`accept` against each fault of the lab. -s shows figures and seconds."""
import pytest

from harness import junit
from harness.acceptance import (STRICT, check_of, failed, losing, run_mesh, shaped,
                                start_with_guest, warm_peers, way, with_mtu)
from harness.cluster import rail

pytestmark = pytest.mark.punctual

NEW = "node8"
BOTH_WAYS = ("out", "in")


def accept(node, what, *options, within=60):
    result = run_mesh(node, "accept", NEW, *options)
    print(f"\n{what}: {result['seconds']:.0f} s. {result['summary']}")
    assert result["seconds"] < within
    return result


def assert_passes(result):
    assert (result["status"], result["outcome"]) == (0, "pass"), result["summary"]


def assert_fails(result, *checks):
    """Nobody else is blamed, and one fault may fail more checks."""
    assert (result["status"], result["outcome"]) == (1, "fail"), result["summary"]
    assert {(NEW, *check) for check in checks} <= failed(result), failed(result)
    assert [fault["host"] for fault in result["faults"]] == [NEW]


def start(fabric, transport="udp", **sizes):
    lab = fabric(**sizes)
    return lab, start_with_guest(lab, lab.paths(transport))


def test_a_sound_guest_passes_and_no_warm_path_moves(fabric):
    _, nodes = start(fabric)
    before = warm_peers(nodes)
    assert_passes(accept(nodes[0], "sound", *STRICT))
    assert_passes(accept(nodes[-1], "sound, with the defaults"))
    assert warm_peers(nodes) == before and not before[-1] and NEW not in sum(before, [])


@pytest.mark.parametrize("transport", ["udp", "tcp"])
@pytest.mark.parametrize("direction", BOTH_WAYS)
def test_a_cable_that_loses_one_percent_fails(fabric, direction, transport):
    lab, nodes = start(fabric, transport)
    with losing(way(lab, NEW, direction), 0.01):
        result = accept(nodes[0], f"1% {direction}, {transport}", *STRICT)
    assert_fails(result, ("loss", direction))
    assert check_of(result, "loss", direction)["value"] == pytest.approx(0.01, rel=0.4)
    assert len(failed(result)) == 1


@pytest.mark.parametrize("direction", BOTH_WAYS)
def test_half_the_rate_fails(fabric, direction):
    lab, nodes = start(fabric)
    with shaped(way(lab, NEW, direction), "10mbit"):
        result = accept(nodes[0], f"half the rate {direction}", *STRICT)
    assert_fails(result, ("rate", direction))
    assert check_of(result, "rate", direction)["value"] == pytest.approx(9.6e6, rel=0.1)


@pytest.mark.parametrize("transport", ["udp", "tcp"])
def test_a_dead_cable_fails(fabric, transport):
    lab, nodes = start(fabric, transport)
    for link in lab.cable_of(NEW):
        link.lose(1)
    assert_fails(accept(nodes[0], f"dead, {transport}", *STRICT, within=150), ("delivery", "out"))


def test_a_small_mtu_fails_at_either_end_of_the_cable(fabric):
    lab, nodes = start(fabric)
    host = lab.find(NEW)
    with with_mtu(host.namespace, 1280):
        assert_fails(accept(nodes[0], "its own MTU", *STRICT), ("mtu", None))
    with with_mtu(host.leaf.namespace, 1280, NEW):
        assert_fails(accept(nodes[0], "the switch's MTU", *STRICT), ("full_frames", "out"))


@pytest.mark.parametrize("direction", BOTH_WAYS)
def test_added_delay_fails(fabric, direction):
    lab, nodes = start(fabric)
    way(lab, NEW, direction).delay(0.02, megabits=50)
    result = accept(nodes[0], f"20 ms {direction}", *STRICT)
    assert_fails(result, ("round_trip", direction))
    assert 0.005 < check_of(result, "round_trip", direction)["value"] < 0.04


@pytest.mark.parametrize("peer", ["node7", "node1"])
def test_a_sound_host_passes_beside_a_bad_peer(fabric, peer):
    lab, nodes = start(fabric)
    for link in lab.cable_of(peer):
        link.lose(0.01)
    result = accept(nodes[1], f"beside {peer}", *STRICT)
    assert_passes(result)
    assert peer in result["hosts"] and {fault["host"] for fault in result["faults"]} <= {peer}


@pytest.mark.parametrize("share", [0.02, 1])
def test_a_sound_host_passes_behind_a_bad_link_with_no_peer_on_its_leaf(fabric, share):
    lab, nodes = start(fabric)
    lab.lose("leaf4", "spine2", share)
    result = accept(nodes[0], f"{share:.0%} on an uplink", *STRICT, "--peer", "node[1,3,5]")
    assert_passes(result)
    assert not result["faults"] and {pair["from"] for pair in result["unexplained"]} == {NEW}


def test_of_several_sizes_the_one_that_is_lost_is_named(cluster):
    hosts = cluster(4)
    nodes = hosts.start(rail(0, "udp", warm="no", batch=1))
    hosts.hosts[3].namespace.filter(
        "iifname rail0 meta l4proto udp meta length 400-600 numgen inc mod 20 == 0 counter drop")
    result = run_mesh(nodes[0], "accept", "node4", "--rate", "10M", "--max-loss", "1%",
                      "--duration", "500ms", "--size", "500,1000", "--size", "1M")
    assert [(check["variant"], check["check"], check["direction"]) for check in result["checks"]
            if check["outcome"] == "fail"] == [("size=500", "loss", "in")], result["summary"]
    assert result["summary"].startswith("FAIL: node4. On rail0 (size=500), device rail0, inbound")
    assert result["faults"][0]["checks"][0]["value"] == pytest.approx(0.05, rel=0.1)
    assert [each["variant"] for each in result["skipped"]] == ["size=1M"]
    assert len(result["pairs"]) == 2 * 12 and len(result["ports"]) == 4
    assert [check["check"] for check in result["checks"]].count("mtu") == 1
    cases = junit.results(nodes[0].cli("show", result["id"], "--format=junit", check=False).stdout)
    assert cases["node4.rail0 (size=500)", "loss inbound"] == "failure"
    assert cases["node4.rail0 (size=1000)", "loss inbound"] == "passed"


@pytest.mark.parametrize("transport", ["udp", "tcp"])
def test_both_ways_at_once_name_the_direction_that_loses(fabric, transport):
    lab, nodes = start(fabric, transport)
    both = (*STRICT, "--direction", "both")
    result = accept(nodes[0], f"sound, both ways, {transport}", *both)
    assert_passes(result)
    assert "both ways at once" in result["summary"] and len(result["pairs"]) == 12
    assert all(facts["kernel"] for facts in result["host_facts"].values())
    for pair in result["pairs"]:
        assert pair["cell"].endswith(f"direction=both-out peer={pair['to']}")
    with losing(way(lab, NEW, "in"), 0.01):
        result = accept(nodes[0], f"1% in, both ways, {transport}", *both)
    assert_fails(result, ("loss", "in"))
    assert len(failed(result)) == 1


def test_one_direction_is_judged_alone_and_the_report_says_so(fabric):
    lab, nodes = start(fabric)
    with losing(way(lab, NEW, "in"), 0.01):
        result = accept(nodes[0], "1% in, only out", *STRICT, "--direction", "out")
        assert_passes(result)
        assert "outbound, the only way measured" in result["summary"]
        assert NEW not in {pair["to"] for pair in result["pairs"]}
        assert_fails(accept(nodes[0], "1% in, only in", *STRICT, "--direction", "in"),
                     ("loss", "in"))


BRIEF = ("--duration", "300ms", "--rate", "20M")


def test_each_value_of_a_preset_s_list_is_a_rail(cluster):
    nodes = cluster(3).start(rail(0, "udp", warm="no"))
    result = run_mesh(nodes[0], "accept", "node3", "--preset", "queues", "--max-loss", "1%", *BRIEF)
    assert_passes(result)
    assert [each["variant"] for each in result["rails"]] == [f"streams={n}" for n in (1, 2, 4, 8)]
    assert len(result["pairs"]) == 4 * 6


def test_a_path_that_no_setting_suits_is_listed(cluster):
    nodes = cluster(2, 2).start(rail(0, "udp", warm="no") + rail(1, "tcp", warm="no"))
    for command in (["pairs"], ["accept", "node2"]):
        result = run_mesh(nodes[0], *command, "--size", "64K", *BRIEF)
        assert [each["path"] for each in result["skipped"]] == ["rail0"]
    assert result["outcome"] == "not_judged"


def test_a_host_that_leads_both_ways_and_lacks_a_rail_is_missed(cluster):
    hosts = cluster(3, 2)
    one = rail(0, "udp", warm="no")
    nodes = hosts.start(one + rail(1, "udp", warm="no"))
    both = ("pairs", "--direction", "both", *BRIEF)
    before = run_mesh(nodes[1], *both)
    nodes[0].stop()
    hosts.hosts[0].start(hosts.config(one))
    after = run_mesh(nodes[1], *both)
    assert after["outcome"] == "not_judged"
    assert {(check["host"], check["path"]) for check in after["checks"]} == {("node1", "rail1")}
    compared = nodes[1].cli("compare", before["id"], after["id"], check=False)
    assert compared.returncode == 1 and "node1 was not measured again" in compared.stdout
