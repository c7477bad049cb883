"""Crowds, and every limit from both sides, under a cap on the daemon's memory."""
import contextlib
import http.client

import pytest

from harness import outputs
from harness.crowd import IMPORTS, MIB, SWEEPS, Crowd, limits, many_paths, table
from harness.daemon import section
from harness.large_sweep import CELLS, CONFIG, readers, store_large_sweep
from harness.support import BUILD, peak_bytes, run, wait_for

# A sanitizer's shadow memory would not fit under the cap.
CAPPED = ["prlimit", f"--data={400 * MIB}"]


def test_in_a_crowd_each_limit_can_be_reached_and_not_passed(start):
    daemon = start(section("a", "tcp", rate="1M"), prefix=CAPPED)
    with Crowd(daemon, 2000) as crowd:
        daemon.metrics()
        assert crowd.count_open() == 2000
        # The others wait behind this one, and never run.
        daemon.submit(rate="1k", duration="1h", repeats=1)
        for title, route, at_limit, past_limit, named in limits("a"):
            crowd.dribble()
            assert daemon.request("POST", route, at_limit).status in (201, 202), title
            refusal = daemon.request("POST", route, past_limit)
            assert refusal.status in (400, 413), title
            assert named in refusal.json()["error"]["message"], title
        for _ in range(64 - int(daemon.metrics()("sweep_queued"))):
            daemon.submit()
        refusal = daemon.request("POST", SWEEPS, {})
        assert refusal.status == 429 and "64" in refusal.json()["error"]["message"]
    assert daemon.path("a")["restarts"] == 0


@pytest.mark.parametrize("at_limit, past_limit, named", [
    pytest.param(many_paths(1024), many_paths(1025), "1024", id="paths"),
    pytest.param(many_paths(1).ljust(MIB), many_paths(1).ljust(MIB + 1), "1M", id="size"),
])
def test_a_config_can_reach_its_limits_and_not_pass_them(tmp_path, at_limit, past_limit, named):
    def check(text):
        (tmp_path / "file").write_text(text)
        return run(*CAPPED, BUILD / "warmwired", "--check", "-c", tmp_path / "file", check=False)
    assert check(at_limit).returncode == 0
    refusal = check(past_limit)
    assert refusal.returncode == 2 and named in refusal.stderr.replace(" ", "")


def test_with_few_descriptors_the_quietest_clients_make_way(start):
    daemon = start(section("a", "tcp"), prefix=["prlimit", "--nofile=200"])
    with Crowd(daemon, 600) as crowd:
        assert daemon.cell()["status"] != "failed"
        assert 0 < crowd.count_open() <= 100


def test_unfinished_bodies_shut_out_no_pause(start):
    daemon = start(section("a", "tcp"))
    head = f"POST {SWEEPS} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {MIB}\r\n\r\n".encode()
    with Crowd(daemon, 16, [head + b" " * (MIB - 1)]):
        wait_for(lambda: daemon.request("POST", SWEEPS, " " * 5000).status == 429, "a full budget")
        assert daemon.pause(holder="a job with a long name")["paused"]


def test_replies_that_nobody_reads_do_not_pile_up(start):
    daemon = start(many_paths(1024, warm="no"), prefix=CAPPED)
    size = len(daemon.request("GET", "/metrics").body)
    with Crowd(daemon, 400 * MIB // size, [b"GET /metrics HTTP/1.1\r\n\r\n"]):
        assert daemon.request("GET", "/metrics").status == 200
    assert peak_bytes(daemon.pid) < 200 * MIB


def test_nor_do_the_answers_to_imports(start):
    daemon = start(CONFIG, prefix=CAPPED)
    with contextlib.ExitStack() as cleanup:
        for _ in range(16):
            connection = http.client.HTTPConnection(daemon.host, daemon.port)
            cleanup.callback(connection.close)
            connection.request("POST", IMPORTS, table(CELLS))
            assert cleanup.enter_context(connection.getresponse()).status == 201
    assert peak_bytes(daemon.pid) < 150 * MIB


def test_readers_of_many_regressions_share_little_memory(start):
    first = start(CONFIG)
    for rate in 1000, 500:
        sweep = first.store_output(outputs.long_osu_bw(CELLS, rate), name="n", tolerance="5%")
        if rate == 1000:
            first.call("PUT", f"/api/v1/baselines/{sweep['id']}")
    first.stop()
    daemon = start(CONFIG, state=first.state, prefix=CAPPED)
    before = peak_bytes(daemon.pid)
    with readers(daemon, "/api/v1/regressions", 6) as replies:
        assert {len(reply.result().json()["regressions"]) for reply in replies} == {CELLS}
    assert peak_bytes(daemon.pid) - before < 100e6


def test_readers_of_a_large_report_share_little_memory(start, tmp_path):
    state, route = store_large_sweep(tmp_path)
    daemon = start(CONFIG, state=state, prefix=CAPPED)
    before = peak_bytes(daemon.pid)
    with readers(daemon, route, 8) as replies:
        reports = {reply.result().body.decode() for reply in replies}
    assert peak_bytes(daemon.pid) - before < 50e6
    report, = reports
    assert report.split("## All cells")[1].count("\n| a ") == CELLS
