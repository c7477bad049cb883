"""The state directory on a filesystem that takes no writes, and does not refuse them either."""
import http.client
import json
import signal
import sqlite3
import time
from contextlib import closing

import pytest

from harness import outputs
from harness.daemon import IDLE, schedule, section
from harness.disk import Disk
from harness.support import wait_for

WARM = IDLE + section("warm", "udp")
BRIEF = {"path": "idle", "rate": "10M", "duration": "50ms", "warmup": 0, "repeats": 2}
CAUSE = "the disk does not answer"


@pytest.fixture
def disk(tmp_path, cleanup):
    return Disk(tmp_path, cleanup)


def test_a_frozen_disk_stops_only_the_store_and_loses_nothing(start, disk):
    daemon = start(WARM, state=disk.folder)
    old = daemon.store_output(outputs.osu_bw(), name="n")
    with disk.frozen():
        ids = [daemon.submit(**BRIEF) for _ in range(2)]
        assert daemon.metrics()("store_up") == 0 and CAUSE in daemon.status()["store"]["error"]
        wait_for(lambda: daemon.get(f"/api/v1/sweeps/{ids[0]}")["progress"]["done"] == 2, "trials")
        daemon.wait_state("warm", "warm")
        received = daemon.metrics()("path_received_bytes_total", path="warm")
        daemon.wait_metric("path_received_bytes_total", received + 1, path="warm")
        waiting = daemon.get(f"/api/v1/sweeps/{ids[0]}")
        assert waiting["state"] == "running" and CAUSE in waiting["store_error"]
        assert ids[0] in daemon.request(
            "GET", f"/api/v1/sweeps/{ids[0]}?format=markdown").body.decode()
        assert [each["id"] for each in daemon.listed()] == ids[::-1]
        assert CAUSE in daemon.get("/api/v1/regressions")["store_error"]
        page = daemon.get("/api/v1/events")
        assert [each["sweep"] for each in page["events"]] == ids[:1]
        assert CAUSE in page["store_error"]
        for method, route, body in [
                ("GET", f"sweeps/{old['id']}", None), ("GET", "history", None),
                ("GET", "baselines", None),
                ("PUT", f"baselines/{old['id']}", None), ("POST", "imports", outputs.osu_bw()),
                ("POST", "sweeps", {**BRIEF, "baseline": old["id"]})]:
            reply = daemon.request(method, f"/api/v1/{route}", body)
            assert reply.status == 503 and CAUSE in reply.json()["error"]["message"], route
        checked = daemon.cli("check", check=False)
        assert checked.returncode == 1 and CAUSE in checked.stdout
    results = [daemon.result(each) for each in ids]
    assert [(each["state"], each.get("store_error")) for each in results] == [("done", None)] * 2
    assert results[0]["cells"][0]["trials"] == waiting["cells"][0]["trials"]
    assert daemon.metrics()("store_up") == 1
    daemon.stop(signal.SIGKILL)
    daemon = start(WARM, state=disk.folder)
    assert [daemon.result(each["id"]) for each in daemon.listed()] == [*results[::-1], old]


def test_a_write_that_was_answered_with_503_does_not_happen_after_the_thaw(start, disk):
    daemon = start(IDLE, state=disk.folder)
    sweep = daemon.store_output(outputs.osu_bw())
    with disk.frozen():
        assert daemon.request("PUT", f"/api/v1/baselines/{sweep['id']}").status == 503
    daemon.wait_metric("store_up", 1)
    assert daemon.result(sweep["id"]) == sweep


def test_a_daemon_starts_on_a_frozen_disk(start, disk):
    first = start(WARM, state=disk.folder)
    sweep = first.store_output(outputs.osu_bw())
    first.stop()
    with disk.frozen():
        daemon = start(WARM, state=disk.folder)
        assert CAUSE in daemon.status()["store"]["error"]
    daemon.wait_metric("store_up", 1)
    assert daemon.result(sweep["id"]) == sweep


def test_a_sweep_that_is_being_sent_waits_for_the_disk(start, disk):
    daemon = start(IDLE, state=disk.folder)
    sweep = daemon.store_output(outputs.long_osu_bw(8000))
    with closing(http.client.HTTPConnection(daemon.host, daemon.port)) as connection:
        connection.request("GET", f"/api/v1/sweeps/{sweep['id']}")
        reply = connection.getresponse()
        with disk.frozen():
            daemon.submit(**BRIEF)
            wait_for(lambda: daemon.metrics()("store_up") == 0, "the disk to be missed")
        assert json.load(reply) == sweep

    cut = json.dumps({**sweep, "cells": sweep["cells"][:2], "store_error": CAUSE})
    result = daemon.cli("show", "-", input=cut, check=False)
    assert result.returncode == 2 and "has only 2 of its" in result.stderr
    assert daemon.store_output(cut)["import"]["cut_off"]


def test_a_write_that_hangs_in_its_sync_is_not_said_to_have_failed(start, disk, cleanup):
    inner = Disk(disk.folder, cleanup)
    daemon = start(IDLE, state=inner.folder)
    daemon.store_output(outputs.osu_bw())
    # The commit that begins a log syncs its header.
    with closing(sqlite3.connect(daemon.state / "warmwire.db")) as database:
        assert database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone() == (0, 0, 0)
    with disk.frozen():
        reply = daemon.request("POST", "/api/v1/imports", outputs.osu_bw())
    assert reply.status == 503 and "may yet be completed" in reply.json()["error"]["message"]
    daemon.wait_metric("store_up", 1)
    assert len(daemon.listed()) == 2


def test_a_long_log_is_synced_after_the_answer(start, disk, cleanup):
    inner = Disk(disk.folder, cleanup)
    daemon = start(IDLE, state=inner.folder)
    with disk.frozen():
        sweep = daemon.store_output(outputs.long_osu_bw(4000))
        wait_for(lambda: daemon.metrics()("store_up") == 0, "the sync to hang")
    daemon.wait_metric("store_up", 1)
    assert daemon.get(f"/api/v1/sweeps/{sweep['id']}") == sweep
    without_log = f"file:{daemon.state}/warmwire.db?immutable=1"
    with closing(sqlite3.connect(without_log, uri=True)) as database:
        assert database.execute("SELECT count(*) FROM cells").fetchone() == (4000,)


def test_a_schedule_that_needs_the_store_holds_up_no_other(start, disk):
    daemon = start(IDLE, state=disk.folder)
    sweep = daemon.store_output(outputs.osu_bw())
    with disk.frozen():
        daemon.reload(IDLE + schedule("given", every="1s", baseline=sweep["id"])
                      + schedule("plain", every="1s"))
        wait_for(lambda: all(plan["skipped"] >= 2 for plan in daemon.status()["schedules"]),
                 "turns of both")


def test_a_missed_turn_is_made_up_for_after_a_start_on_a_frozen_disk(start, disk):
    start(IDLE, state=disk.folder).stop()
    with closing(sqlite3.connect(disk.folder / "warmwire.db", isolation_level=None)) as database:
        database.execute("INSERT INTO schedules VALUES ('daily', ?)",
                         (time.time_ns() - 86400 * 10**9 - 600 * 10**9,))
    missed = time.strftime("%H:%M", time.localtime(time.time() - 300))
    with disk.frozen():
        daemon = start(IDLE + schedule("daily", at=missed), state=disk.folder)
    wait_for(lambda: daemon.status()["schedules"][0].get("last"), "the last run")
    (plan,) = daemon.status()["schedules"]
    assert daemon.listed() or plan["next"] < time.strftime("%FT%T", time.gmtime(time.time() + 3600))
