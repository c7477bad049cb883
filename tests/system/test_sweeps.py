"""Sweeps over HTTP."""
import json
import os
import signal
import statistics
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.client import value
from harness.daemon import section
from harness.support import need_two_cpus, run, wait_for

ENDLESS = {"rate": "1M", "duration": "1h", "repeats": 1}


def test_plain_curl_gets_measured_cells(start):
    daemon = start()
    sweep = json.loads(run("curl", "-sS", "--noproxy", "*", "-d", "{}",
                           f"localhost:{daemon.port}/api/v1/sweeps?wait=60s").stdout)
    assert sweep["state"] == "done" and sweep["progress"] == {"done": 6, "total": 6}
    assert [(cell["path"], cell["settings"]["size"], cell["settings"]["rate"])
            for cell in sweep["cells"]] == [("loop-tcp", 65536, "max"), ("loop-udp", 1000, "max")]
    for cell in sweep["cells"]:
        rates = [trial["measures"]["throughput_bps"] for trial in cell["trials"]]
        assert cell["measures"]["throughput_bps"] == pytest.approx({
            "value": statistics.median(rates), "mean": statistics.mean(rates),
            "std": statistics.stdev(rates), "min": min(rates), "max": max(rates), "n": 3})
        assert min(rates) > 10e6 and value(cell, "rtt_p50_seconds") > 0
        assert [entry["role"] for entry in cell["cpus"]] == ["tx", "rx"]
        assert cell["resolved"]["batch"] > 1


def test_cells_are_the_product_of_what_applies(start):
    sweep = start().sweep(path="loop-*", size=["16:64:2", "32, 4M"], copy=[True, "no"], repeats=2,
                          duration="20ms", name="ladder", labels={"why": "<b>\"x\"</b>", "n": 3})
    assert [(cell["path"], cell["settings"]["size"], cell["settings"].get("copy"))
            for cell in sweep["cells"]] == (
        [("loop-tcp", size, copy) for copy in (True, False) for size in (16, 32, 64, 4 << 20)]
        + [("loop-udp", size, None) for size in (16, 32, 64)])
    (skipped,) = sweep["skipped"]
    assert skipped["settings"]["size"] == 4 << 20 and "65507" in skipped["reason"]
    assert (sweep["name"], sweep["labels"]) == ("ladder", {"why": "<b>\"x\"</b>", "n": "3"})
    rounds = [[cell["trials"][number]["started"] for cell in sweep["cells"]] for number in (0, 1)]
    assert max(rounds[0]) < min(rounds[1])


def test_every_byte_arrives_at_awkward_sizes(start):
    sweep = start().sweep(size=[16, 17, 1473, 65507, "1M", 1048593, "5M"], streams=[1, 3],
                          batch=["auto", 1, 7], verify=True, duration="20ms", warmup=0)
    assert len(sweep["cells"]) == (7 + 4) * 6
    for cell in sweep["cells"]:
        (trial,) = cell["trials"]
        assert trial["corrupt_messages"] == trial["strays"] == trial["duplicate_messages"] == 0
        assert trial["sent_messages"] == trial["received_messages"] + trial["lost_messages"]
        if cell["transport"] == "tcp":
            assert trial["received_bytes"] == trial["sent_bytes"]


def test_a_sweep_rests_warm_traffic_and_stays_out_of_its_counters(start):
    daemon = start()
    pid = daemon.path("loop-tcp")["tx"]["pid"]
    sweep_id = daemon.submit(path="loop-tcp", **ENDLESS)
    wait_for(lambda: daemon.path("loop-tcp")["state"] == "sweeping"
             and daemon.path("loop-tcp")["tx"]["threads"], "the trial")
    before = daemon.metrics()
    assert daemon.path("loop-udp")["state"] == "resting"
    assert daemon.request("GET", "/readyz").status == 200
    assert daemon.get(f"/api/v1/sweeps/{sweep_id}?wait=300ms")["state"] == "running"
    after = daemon.metrics()
    for name in ("path_sent_bytes_total", "path_target_bytes_total", "path_rtt_seconds_count"):
        assert after.find(name) == before.find(name)
    assert after("sweep_running") == 1 and after("path_up", path="loop-udp") == 1

    assert daemon.request("DELETE", f"/api/v1/sweeps/{sweep_id}").json()["state"] == "cancelled"
    path = daemon.wait_state("loop-tcp", "warm")
    assert path["tx"]["pid"] == pid and path["restarts"] == 0
    daemon.wait_state("loop-udp", "warm")


def test_sweeps_queue_in_order_up_to_the_limit(start):
    daemon = start()
    first = daemon.request("POST", "/api/v1/sweeps", ENDLESS)
    assert first.status == 202 and first.json()["estimated_seconds"] >= 7200
    queued = [daemon.submit(path="loop-udp", duration="10ms", warmup=0, repeats=1)
              for _ in range(64)]
    refusal = daemon.request("POST", "/api/v1/sweeps", {})
    assert refusal.status == 429 and "64" in refusal.json()["error"]["message"]
    assert daemon.metrics()("sweep_queued") == 64

    for sweep_id in queued[1:-1]:
        daemon.request("DELETE", f"/api/v1/sweeps/{sweep_id}")
    daemon.request("DELETE", first.headers["Location"])
    last = daemon.result(queued[-1])
    assert last["state"] == "done" and daemon.result(queued[0])["finished"] <= last["started"]

    listed, route = [], "/api/v1/sweeps?limit=30"
    while route:
        page = daemon.get(route)
        listed += [sweep["id"] for sweep in page["sweeps"]]
        route = page.get("next")
    assert listed == [*reversed(queued), first.json()["id"]]


def test_cancelling_keeps_finished_trials_and_wakes_who_waits(start):
    daemon = start()
    sweep_id = daemon.submit(rate="1M", duration="50ms", warmup=0, repeats=100)
    route = f"/api/v1/sweeps/{sweep_id}"
    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(daemon.result, sweep_id)
        wait_for(lambda: daemon.get(route + "?cells=no")["progress"]["done"] >= 3, "three trials")
        daemon.request("DELETE", route)
        sweep = waiter.result()
    assert sweep["state"] == "cancelled"
    assert sum(len(cell["trials"]) for cell in sweep["cells"]) == sweep["progress"]["done"] >= 3
    assert daemon.request("DELETE", route).json() == sweep


def test_a_worker_that_dies_costs_one_trial(start):
    daemon = start(section("a", "tcp", warm="no"))
    sweep_id = daemon.submit(rate="10M", duration="1500ms", repeats=2)
    os.kill(wait_for(lambda: daemon.path("a")["rx"].get("pid"), "a worker"), signal.SIGKILL)
    (cell,) = daemon.result(sweep_id)["cells"]
    failed, good = cell["trials"]
    assert failed["status"] == "failed" and "signal 9" in failed["error"]
    assert "measures" not in failed and good["received_messages"] > 0
    assert cell["measures"]["throughput_bps"]["n"] == 1


@pytest.mark.parametrize("transport", ["tcp", "udp"])
def test_a_trials_threads_have_descriptors_of_their_own(start, transport):
    """The first thread took its copy before the second was given anything."""
    daemon = start(section("a", transport, warm="no", streams=2, tx_cpus="none", rx_cpus="none"))
    daemon.submit(**ENDLESS)
    wait_for(lambda: any("tid" in thread for thread in daemon.path("a")["tx"]["threads"]),
             "the threads")
    end = daemon.path("a")["tx"]
    own = os.listdir(f"/proc/{end['pid']}/task/{end['threads'][0]['tid']}/fd")
    assert set() < set(own) < set(os.listdir(f"/proc/{end['pid']}/fd"))


def test_a_frozen_warm_worker_does_not_hold_a_sweep_up(start):
    daemon = start()
    os.kill(daemon.path("loop-udp")["rx"]["pid"], signal.SIGSTOP)
    assert daemon.sweep(path="loop-tcp")["state"] == "done"
    assert "in 3s" in daemon.log()


def test_a_trial_too_short_for_its_bursts_is_flagged(start):
    cell = start().cell(path="loop-udp", rate="10M", duration="15ms", poll="sleep")
    assert "few_messages" in cell["flags"]


def test_a_sweep_of_a_broken_path_fails_with_the_cause(start):
    daemon = start(section("a", "tcp", tx_cpus=1023), ready=False)
    sweep = daemon.sweep()
    assert sweep["state"] == "failed" and "CPU 1023" in sweep["error"]
    assert sweep["cells"][0]["status"] == "failed" and sweep["cells"][0]["measures"] == {}


def test_a_reload_under_a_sweep_fails_the_trials_that_it_spoils(start):
    daemon = start(section("a", "tcp") + section("b", "udp"))
    sweep_id = daemon.submit(**ENDLESS)
    daemon.wait_state("a", "sweeping")
    daemon.reload(section("a", "tcp", size=100))
    errors = [cell["error"] for cell in daemon.result(sweep_id)["cells"]]
    assert errors == ["a reload changed the path", "a reload removed the path"]
    daemon.wait_state("a", "warm")


def test_two_ends_on_one_core_are_flagged(start):
    cpu = need_two_cpus()[0]
    cell = start(section("a", "tcp", tx_cpus=cpu, rx_cpus=cpu, warm="no")).cell()
    assert "shared_core" in cell["flags"] and cell["resolved"]["poll"] == "sleep"


def test_stopping_the_daemon_answers_who_waits(start):
    daemon = start()
    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(daemon.sweep, **ENDLESS)
        daemon.wait_state("loop-tcp", "sweeping")
        daemon.process.terminate()
        assert waiter.result()["state"] == "interrupted"
