"""Limits on loss, round trip, retransmits and link errors, and the way back on one host."""
import csv
import json

import pytest

from harness.client import value
from harness.daemon import schedule, section
from harness.support import BUILD, need, wait_for

pytestmark = pytest.mark.punctual

# Contention is not looked for on threads that are not pinned, so every cell gets its verdict.
COLD = {"warm": "no", "tx_cpus": "none", "rx_cpus": "none"}
SHORT = ("--rate", "8M", "--size", "1000", "--duration", "400ms", "--warmup", "0", "--repeats", "1",
         "--poll", "sleep")


def drop(one_in, protocol="udp"):
    """Of the traffic, and not of its echoes and acknowledgements."""
    return f"meta l4proto {protocol} meta length > 500 numgen inc mod {one_in} == 0 counter drop"


def judged(daemon, *options):
    return daemon.cli("sweep", *SHORT, *options, check=False)


def test_loss_over_its_limit_fails_a_sweep_and_is_named(start, link):
    daemon = start(link.section("a", "udp", batch=1, **COLD))
    assert judged(daemon, "--max-loss", "0").returncode == 0
    link.rx.filter(drop(92))
    result = judged(daemon, "--max-loss", "0.1%")
    assert result.returncode == 1 and "%, over max_loss)" in result.stdout
    assert "regressed (loss 1." in result.stdout and "2 reruns agreed" in result.stdout
    (row,) = csv.DictReader(daemon.cli("show", daemon.listed()[0]["id"], "--format", "csv",
                                       check=False).stdout.splitlines())
    assert (row["regressed_measure"], row["regressed_limit"]) == ("loss_ratio", "0.001")
    assert float(row["regressed_value"]) == pytest.approx(1 / 92, abs=0.003)
    assert judged(daemon, "--max-loss", "2%").returncode == 0
    assert daemon.get("/api/v1/regressions")["regressions"] == []


def test_tcp_is_held_to_max_loss_by_what_it_sends_again(start, link):
    link.tx.run(*"ethtool -K va tso off gso off".split())
    daemon = start(link.section("a", "tcp", **COLD))
    assert judged(daemon, "--max-loss", "0.1%", "--max-retransmits", "0").returncode == 0
    link.rx.filter(drop(50, "tcp"))
    result = judged(daemon, "--max-loss", "0.1%", "--max-retransmits", "20%", "--json")
    (cell,) = json.loads(result.stdout)["cells"]
    limits = cell["comparison"]["limits"]
    assert result.returncode == 1 and value(cell, "loss_ratio") == 0
    assert (limits["max_loss"]["state"], limits["max_retransmits"]["state"]) == ("missed", "met")
    assert limits["max_loss"]["measure"] == "retransmit_ratio"
    assert limits["max_loss"]["value"] == pytest.approx(0.02, rel=0.5)


def test_a_schedules_limit_stands_through_a_restart_until_it_is_met(start, switched, tmp_path):
    config = switched.section("a", "udp", **COLD) + schedule(
        "near", max_rtt="10ms", rate="1M", size=200, duration="400ms", poll="sleep")

    def run(daemon):
        return daemon.sweep(run="near", duration="400ms", rate="1M")["cells"][0]
    daemon = start(config, state=tmp_path / "state")
    with switched.queue(0.03):
        assert run(daemon)["comparison"]["measures"]["rtt_p50_seconds"]["over_maximum"]
    assert daemon.metrics()("sweep_regression_info", measure="rtt_p50_seconds") == 1
    daemon.stop()
    daemon = start(config, state=tmp_path / "state")
    (standing,) = daemon.get("/api/v1/regressions")["regressions"]
    assert standing["comparison"]["limits"]["max_rtt"]["value"] > 0.01
    assert run(daemon)["verdict"] == "ok"
    wait_for(lambda: not daemon.get("/api/v1/regressions")["regressions"], "its end")


@pytest.mark.parametrize("options", [("--max-rtt", "1s", "--copy", "no"),
                                     ("--max-link-errors", "0")])
def test_a_limit_without_its_figure_is_not_met_and_has_a_status_of_its_own(start, link, options):
    daemon = start(link.section("a", "tcp", **COLD))
    result = judged(daemon, *options)
    assert result.returncode == 1 and "could not be checked" in result.stdout
    assert f"not_judged (no figure for {options[0][2:].replace('-', '_')})" in result.stdout
    assert judged(daemon, *options, "--detailed-exit").returncode == 3
    assert judged(daemon, *options, "--detailed-exit", "--min-throughput", "1G").returncode == 1


def test_the_detailed_status_tells_no_verdict_from_a_pass_and_from_a_failure(start):
    daemon = start(section("a", "udp", **COLD) + section("gone", "udp", rx_device="gone", **COLD))
    assert judged(daemon, "--path", "a").returncode == 0
    assert judged(daemon, "--path", "a", "--detailed-exit").returncode == 3
    assert judged(daemon, "--path", "a", "--detailed-exit", "--max-loss", "5%").returncode == 0
    assert judged(daemon, "--detailed-exit").returncode == 1


@pytest.mark.parametrize("fields, cause", [
    ({"max_loss": 5}, "not a share"), ({"max_retransmits": "-1%"}, "not a share"),
    ({"max_loss": ""}, "max_loss"), ({"max_rtt": "fast"}, "max_rtt"),
    ({"max_link_errors": 0.5}, "max_link_errors"), ({"direction": "up"}, "out, in, both"),
    ({"max_loss": 0, "search": "lossfree"}, "never has loss"),
    ({"direction": "both", "search": "lossfree"}, "one direction at a time")])
def test_a_bad_limit_or_direction_is_refused(start, fields, cause):
    reply = start(section("a", "udp", warm="no")).request("POST", "/api/v1/sweeps", fields)
    assert reply.status == 400 and cause in json.dumps(reply.json())


def test_a_path_on_one_host_runs_the_other_way_and_both_ways(start, link):
    daemon = start(link.section("a", "udp", tx_address="10.77.0.1", batch=1, rate="1M")
                   + link.section("one-way", "udp", warm="no"))
    link.tx.filter(drop(10))
    asked = {"path": "a", "rate": "8M", "size": 1000, "duration": "300ms"}
    back = daemon.cell(direction="in", **asked)
    assert value(back, "loss_ratio") == pytest.approx(0.1, abs=0.01)
    assert [port["device"] for port in back["trials"][0]["ports"]] == ["vb", "va"]
    out, back = daemon.sweep(direction="both", **asked)["cells"]
    assert value(out, "loss_ratio") == 0 and value(back, "loss_ratio") > 0.09
    assert "foreign_traffic" not in out["flags"] + back["flags"]
    assert daemon.wait_state("a", "warm")["restarts"] == 0
    reply = daemon.request("POST", "/api/v1/sweeps", {"path": "one-way", "direction": "in"})
    assert "no tx_address or tx_device" in reply.json()["error"]["message"]


def test_loopback_and_memif_run_the_other_way(start):
    need((BUILD / "warmwire-dpdk").exists(), "DPDK")
    daemon = start(section("t", "tcp", warm="no") + section(
        "m", "dpdk", warm="no", tx_device="net_memif", rx_device="net_memif"))
    back = daemon.sweep(direction="in", rate="2M", size=200)
    both = daemon.sweep(direction="both", rate="2M", size=200)
    assert [cell["path"] for cell in back["cells"] + both["cells"]] == ["t", "m", "t", "t"]
    assert all(value(cell, "throughput_bps") > 0 for cell in back["cells"] + both["cells"])
    assert "serves one end" in both["skipped"][0]["reason"]
