"""warmwire accept. tests/release/test_acceptance.py has every fault, in each direction."""
import json
import signal

import pytest

from harness import junit, sysfs
from harness.acceptance import (STRICT, check_of, failed, losing, run_mesh, start_with_guest,
                                warm_peers, way)
from harness.cluster import rail
from harness.nic import Nics
from harness.support import wait_for

pytestmark = pytest.mark.punctual

QUICK = ("--rate", "10M", "--duration", "300ms")


def test_a_guest_passes_beside_a_bad_spine_and_fails_for_its_own_cable(fabric):
    lab = fabric(leaves=4, spines=2, hosts=4)
    nodes = start_with_guest(lab, lab.paths(peer="next:1", flows=1, rate="100k"))
    lab.lose("leaf4", "spine1", 0.05)
    passed = run_mesh(nodes[0], "accept", "node4", *STRICT)
    assert (passed["status"], passed["outcome"], passed["faults"]) == (0, "pass", []), passed
    assert {(pair["from"], finding["blame"], finding["extent"]) for pair in passed["unexplained"]
            for finding in pair["findings"]} == {("node4", "fabric", "some_flows")}
    assert warm_peers(nodes) == [["node2"], ["node3"], ["node1"], []]

    lab.mend_links()
    with losing(way(lab, "node4", "in"), 0.01):
        found = run_mesh(nodes[0], "accept", "node4", *STRICT, "--name", "burn-in",
                         "--label", f"rack={junit.HOSTILE}")
    assert (found["status"], failed(found)) == (1, {("node4", "loss", "in")}), found["checks"]
    loss = check_of(found, "loss", "in")
    assert (loss["value"], loss["limit"]) == (pytest.approx(0.01, rel=0.35), 0.001)

    listed = nodes[0].cli("list", "--name", "burn-in").stdout
    assert found["id"] in listed and "accept node4: FAIL" in listed
    shown = {name: nodes[0].cli("show", found["id"], "--format", name, check=False)
             for name in ("table", "markdown", "json", "junit", "csv")}
    assert {each.returncode for each in shown.values()} == {1}
    assert shown["table"].stdout.startswith("FAIL: node4. On rail0, device rail0, inbound: loss ")
    assert shown["markdown"].stdout.startswith("# FAIL: node4\n")
    assert json.loads(shown["json"].stdout)["checks"] == found["checks"]
    assert len(shown["csv"].stdout.splitlines()) == 1 + 12
    cases = junit.results(shown["junit"].stdout)
    assert [case for case, result in cases.items() if result in ("failure", "error")] == [
        ("node4", "outcome"), ("node4.rail0", "loss inbound")]
    assert junit.properties(*junit.suites(shown["junit"].stdout))["label.rack"] == junit.AS_SHOWN


def test_a_port_s_own_errors_fail_it_and_the_report_has_its_module(cluster, tmp_path):
    hosts = cluster(2)
    new = hosts.hosts[1]
    nics = Nics(tmp_path, new.namespace)
    sysfs.nic(nics.sysfs, new.namespace, "rail0")
    port = nics.adopt("rail0")
    port.module(serial="SN4711")
    new.prefix += nics.prefix[len(new.namespace.prefix):]
    config = hosts.config(rail(0, "udp", warm="no"))
    nodes = [hosts.hosts[0].start(config),
             new.start(config.replace("[daemon]", f"[daemon]\nsysfs_root = {nics.sysfs}"))]
    port.run(rx_crc_errors_phy=100)
    result = nodes[0].cli("accept", "node2", "--preset", "quick", "--rate", "10M", "--max-loss",
                          "5%", "--format", "markdown", check=False)
    assert result.returncode == 1 and "link errors" in result.stdout.splitlines()[2], result.stdout
    assert "SN4711" in result.stdout and "crc_errors" in result.stdout.replace("\\", "")


def test_a_host_that_is_not_measured_never_passes(cluster, cleanup, tmp_path):
    hosts = cluster(3)
    nodes = hosts.start(rail(0, "udp", warm="no"))

    def not_judged(reason, *options):
        result = nodes[0].cli("accept", "node3", *QUICK, "--format", "junit", *options, check=False)
        assert (result.returncode, junit.results(result.stdout)) == (
            3, {("node3", "outcome"): "error"})
        assert reason in result.stdout
        return result

    (tmp_path / "wrong").write_text("0123456789abcdef" * 2)
    not_judged("does not take the token", "--token-file", tmp_path / "wrong")
    nodes[2].cli("pause", "--holder", "alice")
    paused = not_judged("it is paused")
    assert "alice" in paused.stderr and "alice" not in paused.stdout
    nodes[2].cli("resume", "--holder", "alice")

    running = cleanup.enter_context(nodes[0].spawn("accept", "node3", "--json", *QUICK))
    wait_for(nodes[2].listed, "a first sweep")
    nodes[2].stop(signal.SIGKILL)
    assert json.loads(running.communicate()[0])["outcome"] == "not_judged"
    assert running.returncode == 3
    not_judged("cannot reach the daemon at https://node3:9797")

    for option, words in (("--max-loss=lots", "max_loss"), ("--path=rail9", "path"),
                          ("--max-loss=0.1", "max_loss: '0.1' needs a unit"),
                          ("--min-throughput=90", "min_throughput: '90' needs a unit"),
                          ("--size=1K,big", "size"),
                          ("--direction=up", "direction: 'up' is not one of"),
                          ("--search=lossfree", "accept takes no --search: it holds one rate"),
                          ("--peer=node2", "there is no other host")):
        result = nodes[0].cli("accept", "node2", option, check=False)
        assert result.returncode == 2 and result.stderr.startswith(f"warmwire: {words}")
