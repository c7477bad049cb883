"""Presets, paths together, short windows, and shards."""
import json
import os
import signal

import pytest

from harness.client import value
from harness.daemon import IDLE, section
from harness.support import BUILD, run, wait_for

BRIEF = {"duration": "10ms", "warmup": 0}


@pytest.mark.parametrize("preset, setting, expected", [
    ("quick", "size", [65536]),
    ("sizes", "size", [32 << shift for shift in range(18)]),
    ("Queues", "streams", [1, 2, 4, 8]),
    ("gpu", "workload", ["none", "fft", "gemm"]),
    ("drop_curve", "rate", [tenths * 10**8 for tenths in range(1, 11)] + ["max"]),
    ("latency", "size", [64]),
])
def test_presets(start, preset, setting, expected):
    daemon = start(section("a", "tcp", warm="no", link_speed="1G"))
    cells = daemon.sweep(preset=preset, **BRIEF)["cells"]
    assert [cell["settings"][setting] for cell in cells] == expected


def test_a_request_overrides_its_preset(start):
    cell = start(IDLE).cell(preset="latency", size=200, duration="300ms")
    assert cell["cell"] == "size=200 rate=512kbit poll=spin"
    assert 0 < value(cell, "rtt_p50_seconds") <= value(cell, "rtt_p99_seconds")


@pytest.mark.parametrize("request_body, field, expected", [
    ({"preset": "sises"}, "preset", "'sizes'"),
    ({"shard": "0/5"}, "shard", "I counts from 1"),
    ({"shard": "6/5"}, "shard", "I counts from 1"),
    ({"shard": 2}, "shard", "such as 2/5"),
    ({"search": "fastest"}, "search", "lossfree"),
    ({"search": "lossfree", "together": True}, "together", "one path at a time"),
    ({"tolerance": "100%"}, "tolerance", "not a share"),
    ({"min_throughput": "1GB/s"}, "min_throughput", "8Gbit"),
    ({"baseline": "unheard-of"}, "baseline", "no sweep 'unheard-of'"),
    ({"baseline": [{"id": 1}]}, "baseline", "exported sweep"),
    ({"peer": "node1"}, "peer", "no [fleet]"),
])
def test_wrong_fields_are_named(start, request_body, field, expected):
    reply = start(IDLE).request("POST", "/api/v1/sweeps", request_body)
    error = reply.json()["error"]
    assert (reply.status, error["field"]) == (400, field) and expected in error["message"]


@pytest.mark.quiet
def test_paths_together_share_a_link_and_do_not_blame_each_other(start, link):
    link.shape("200mbit")
    daemon = start("".join(link.section(name, "tcp", warm="no") for name in "ab"))
    cells = daemon.sweep(together=True, rate="150M", duration="1s", warmup="1s")["cells"]
    assert [(cell["cell"], cell["with"]) for cell in cells] == [
        ("size=64K rate=150Mbit with=b", ["b"]), ("size=64K rate=150Mbit with=a", ["a"])]
    assert sum(value(cell, "throughput_bps") for cell in cells) == pytest.approx(191e6, rel=0.1)
    for cell in cells:
        assert not {"foreign_traffic", "shared_core"} & set(cell["flags"])


@pytest.mark.quiet
def test_both_directions_run_together(start, link):
    back = section("b", "udp", warm="no", tx_netns=link.rx.name, rx_netns=link.tx.name,
                   rx_address="10.77.0.1")
    daemon = start(link.section("a", "udp", warm="no") + back)
    cells = daemon.sweep(together=True, rate="50M", duration="500ms")["cells"]
    assert [[port["device"] for port in cell["trials"][0]["ports"]] for cell in cells] == [
        ["va", "vb"], ["vb", "va"]]
    for cell in cells:
        assert value(cell, "throughput_bps") == pytest.approx(50e6, rel=0.15)
        assert "foreign_traffic" not in cell["flags"]


def test_cells_that_run_together_stay_apart_by_what_only_their_companion_has(start):
    sweep = start().sweep(together=True, copy=[True, False], size=[100, "1M"], rate="10M", **BRIEF)
    assert [(cell["path"], cell["cell"]) for cell in sweep["cells"]] == [
        ("loop-tcp", "size=100 rate=10Mbit with=loop-udp"),
        ("loop-udp", "size=100 rate=10Mbit with=loop-tcp"),
        ("loop-tcp", "size=100 rate=10Mbit copy=no with=loop-udp"),
        ("loop-udp", "size=100 rate=10Mbit with=loop-tcp:copy=no")]
    assert len(sweep["skipped"]) == 4


def test_one_death_fails_the_trial_of_all_that_run_together(start):
    daemon = start()
    sweep_id = daemon.submit(together=True, rate="10M", duration="1500ms", repeats=2)
    wait_for(lambda: daemon.path("loop-udp")["state"] == "sweeping"
             and daemon.path("loop-udp")["tx"]["threads"], "the trial")
    os.kill(daemon.path("loop-udp")["rx"]["pid"], signal.SIGKILL)
    for cell in daemon.result(sweep_id)["cells"]:
        failed, good = cell["trials"]
        assert "loop-udp: rx:" in failed["error"] and good["received_messages"] > 0
    daemon.request("DELETE", f"/api/v1/sweeps/{daemon.submit(together=True, duration='1h')}")
    daemon.wait_state("loop-tcp", "warm")
    daemon.wait_state("loop-udp", "warm")


@pytest.mark.quiet
def test_short_windows_show_a_dip_that_the_median_hides(start, link):
    daemon = start(link.section("a", "udp", warm="no"))
    link.rx.filter("meta l4proto udp quota until 11 mbytes accept; "
                   "meta l4proto udp quota until 4 mbytes drop")
    cell = daemon.cell(rate="100M", duration="2s", warmup=0)
    trial = cell["trials"][0].get("discarded", cell["trials"][0])
    assert trial["measures"]["throughput_p1_bps"] == 0
    assert trial["measures"]["throughput_p50_bps"] == pytest.approx(100e6, rel=0.15)
    assert 0.02 <= trial["window_seconds"] < 0.1


def test_shards_are_disjoint_complete_even_and_merge(start, tmp_path):
    paths = [section("a", "tcp", warm="no"), section("b", "udp", warm="no")]
    hosts = [start("".join(paths)), start("".join(reversed(paths)))]
    request = {"size": "64:128K:4", "rate": ["100M", "max"], **BRIEF}
    whole = hosts[0].sweep(**request)
    shards = [hosts[index % 2].sweep(**request, shard=f"{index + 1}/3") for index in range(3)]

    def keys(sweep):
        return [(cell["path"], cell["cell"]) for cell in sweep["cells"]]
    assert sorted(key for shard in shards for key in keys(shard)) == sorted(keys(whole))
    times = [shard["estimated_seconds"] for shard in shards]
    assert max(times) - min(times) < 0.1 < max(times)

    file = tmp_path / "2.json"
    file.write_text(json.dumps(shards[1]))
    merging = hosts[0].cli("merge", "--json", shards[2]["id"], file, "-",
                           input=json.dumps(shards[0]), check=False)
    # On a busy host a receiver may miss the whole of so short a trial.
    assert merging.returncode == any("stalled" in cell["flags"]
                                     for shard in shards for cell in shard["cells"]), merging.stderr
    merged = json.loads(merging.stdout)
    assert sorted(keys(merged)) == sorted(keys(whole)) and merged["state"] == "done"
    assert merged["progress"] == whole["progress"] and "shard" not in merged["request"]

    partial = run(BUILD / "warmwire", "merge", file, check=False)
    assert partial.returncode == 1 and "missing shards: 1, 3" in partial.stdout
    assert "shard 3/3 is missing" in partial.stderr
    for stranger, expected in [
            (whole, "is not a shard"),
            (hosts[0].sweep(size=64, shard="1/3", **BRIEF), "different sweeps"),
            (hosts[0].sweep(**request, shard="2/3"), "both shard 2")]:
        refusal = hosts[0].cli("merge", file, stranger["id"], check=False)
        assert refusal.returncode == 2 and expected in refusal.stderr


def test_a_shard_without_cells_is_no_failure(start):
    assert "done, with 0 of 0 trials" in start(IDLE).cli("sweep", "--shard", "2/2").stdout
