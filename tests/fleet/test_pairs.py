"""warmwire pairs, on hosts whose rails are shaped."""
import json
import signal

import pytest

from harness import junit
from harness.acceptance import failed, run_mesh, way
from harness.cluster import rail
from harness.support import wait_for

QUICK = ("--duration", "400ms", "--warmup", "200ms")


def start_shaped(hosts, paths):
    for host in hosts.hosts:
        for device in hosts.networks[1:]:
            host.shape(device, "100mbit")
    return hosts.start(paths)


def pairs(node, *options):
    result = node.cli("pairs", "--json", *QUICK, *options, check=False)
    assert result.returncode in (0, 1), result.stderr
    return result.returncode, json.loads(result.stdout)


def faults(found):
    return [(fault["host"], fault["device"]) for fault in found["faults"]]


@pytest.mark.slow
def test_of_eight_hosts_with_two_rails_just_the_slow_device_is_named(cluster):
    hosts = cluster(8, rails=2)
    nodes = start_shaped(hosts, "".join(rail(n, size="64K", warm="no") for n in range(2)))
    status, found = pairs(nodes[0])
    assert (status, found["faults"], found["unexplained"], found["rounds"]) == (0, [], [], 7)
    assert len({(pair["path"], pair["from"], pair["to"]) for pair in found["pairs"]}) == 2 * 8 * 7

    hosts.hosts[4].shape("rail1", "50mbit")
    status, found = pairs(nodes[0])
    assert (status, faults(found), found["unexplained"]) == (1, [("node5", "rail1")], [])
    for direction in ("sends_bps", "receives_bps"):
        assert found["faults"][0][direction] == pytest.approx(47.8e6, rel=0.15)

    nodes[6].stop(signal.SIGKILL)
    result = nodes[0].cli("pairs", *QUICK, "--rounds", "1", "--path", "rail1", check=False)
    assert result.returncode == 1 and result.stdout.count("At fault") == 1
    assert "At fault: node5, device rail1." in result.stdout
    assert "Not measured: node7: cannot reach the daemon at https://node7:9797" in result.stdout


def test_a_host_that_dies_on_the_way_is_named_and_nobody_is_blamed(cluster, cleanup):
    hosts = cluster(4)
    nodes = start_shaped(hosts, rail(0, size="64K", warm="no"))
    running = cleanup.enter_context(nodes[0].spawn("pairs", "--json", *QUICK))
    wait_for(lambda: nodes[3].listed(), "a first sweep")
    nodes[3].stop(signal.SIGKILL)
    found = json.loads(running.communicate()[0])
    assert [entry["host"] for entry in found["absent"]] == ["node4"]
    assert (found["faults"], found["unexplained"], len(found["pairs"])) == ([], [], 6)


def test_all_at_once_shares_each_host_s_link_among_its_pairs(cluster):
    hosts = cluster(4)
    nodes = start_shaped(hosts, rail(0, size="64K"))
    status, found = pairs(nodes[0], "--all-at-once", "--hosts", "node[1-3]", "--duration", "2s",
                          "--start-in", "8s")
    assert (status, len(found["pairs"])) == (0, 6), found
    # Had they run one after the other, each pair would have had a whole link.
    assert [entry["host"] for entry in found["rates"]] == ["node1", "node2", "node3"]
    for entry in found["rates"]:
        assert 50e6 < entry["sends_bps"] < 105e6 and 50e6 < entry["receives_bps"] < 105e6
    for node in nodes:
        node.wait_state("rail0", "warm")


def test_the_host_that_sits_out_the_only_round_is_measured_too(cluster):
    hosts = cluster(5)
    nodes = start_shaped(hosts, rail(0, size="64K", warm="no"))
    hosts.hosts[0].shape("rail0", "50mbit")
    assert faults(pairs(nodes[1], "--rounds", "1")[1]) == [("node1", "rail0")]


def test_what_a_daemon_will_not_measure_is_blamed_on_no_device(cluster):
    hosts = cluster(3)
    paths = rail(0, warm="no")
    nodes = hosts.start(paths)
    nodes[2].reload(hosts.config(paths, "max_rate = 5Mbit"))
    status, found = pairs(nodes[0], "--rate", "10M")
    assert (status, found["faults"], len(found["pairs"])) == (1, [], 4)
    assert [(each["to"], "max_rate" in each["error"]) for each in found["omitted"]] == [
        ("node3", True)] * 2

    for node in nodes[:2]:
        node.reload(hosts.config(paths).replace("node[1-3]", "node[1-2]"))
    status, found = pairs(nodes[2], "--rate", "1M")
    assert (found["absent"], len(found["omitted"]), len(found["pairs"])) == ([], 4, 2)

    for option, words in (("--direction=in", "direction: every host"),
                          ("--duration=x", "duration")):
        result = nodes[0].cli("pairs", option, check=False)
        assert result.returncode == 2 and result.stderr.startswith(f"warmwire: {words}")


def test_an_interrupt_cancels_the_sweeps(cluster, cleanup):
    nodes = cluster(2).start(rail(0, warm="no"))
    running = cleanup.enter_context(nodes[0].spawn("pairs", "--rate=1M", "--duration=1h"))
    wait_for(nodes[0].listed, "a sweep")
    running.send_signal(signal.SIGINT)
    assert running.wait() == 2
    assert [sweep["state"] for node in nodes for sweep in node.listed()] == ["cancelled"]


@pytest.mark.punctual
def test_a_lossy_cable_is_named_and_kept_from_a_login_node_with_no_daemon(fabric):
    lab = fabric(leaves=2, spines=2, hosts=4)
    nodes = lab.start(lab.paths(flows=16, warm="no"))
    way(lab, "node3", "out").lose(0.02)
    found = run_mesh(nodes[0], "pairs", "--url", "https://login:9797", "--rate", "20M",
                     "--hosts", "node[2-4]", "--name", "weekly", "--label", "firmware=28.41")
    assert (found["status"], failed(found)) == (1, {("node3", "loss", "out")}), found["summary"]
    assert (found["unexplained"], found["kept_at"]) == ([], "https://node2:9797")
    assert found["faults"][0]["checks"][0]["value"] == pytest.approx(0.02, rel=0.3)
    (kept,) = [sweep for sweep in nodes[1].listed() if sweep.get("name")]
    assert (kept["id"], kept["labels"], kept["mesh"]) == (
        found["id"], {"firmware": "28.41"}, {"kind": "pairs", "outcome": "fail"})
    assert "At fault: node3, device rail0." in nodes[1].cli("show", found["id"], check=False).stdout
    served = {name: nodes[1].request("GET", f"/api/v1/sweeps/{found['id']}?format={name}").body
              for name in ("markdown", "csv", "junit")}
    for name, body in served.items():
        shown = nodes[1].cli("show", found["id"], "--format", name, check=False).stdout
        assert body.decode().splitlines() == shown.splitlines()
    assert len(served["csv"].splitlines()) == 1 + 6
    cases = junit.results(served["junit"])
    assert {name for (_, name), result in cases.items() if result != "passed"} == {
        "outcome", "loss outbound", "node3 to node2", "node3 to node4"}


def test_a_result_too_large_to_report_is_still_served_as_json(start):
    daemon = start("")
    kept = daemon.request("POST", "/api/v1/imports", {
        "mesh": {"kind": "pairs"}, "cells": [], "mesh_json": json.dumps({"pairs": [{}] * 60000})})
    route = f"/api/v1/sweeps/{kept.json()['id']}"
    refused = daemon.request("GET", f"{route}?format=csv")
    assert refused.status == 409 and "warmwire show" in refused.json()["error"]["message"]
    assert daemon.request("GET", route).status == 200
