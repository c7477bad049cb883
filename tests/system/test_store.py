"""The store: what outlives the daemon, and what happens when the file cannot be used."""
import contextlib
import os
import random
import signal
import sqlite3
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from compatibility.promise import RELEASES, Release, assert_none, changed_answers, config
from harness import outputs
from harness.daemon import IDLE, section
from harness.disk import fill
from harness.support import PATIENCE, need_root, run, wait_for

PACED = {"path": "idle", "rate": "100M"}
WARM = IDLE + section("warm", "udp")


def store_error(daemon):
    return daemon.status()["store"].get("error", "")


def assert_still_serves(daemon):
    metrics = daemon.metrics()
    assert metrics("store_up") == 0
    daemon.wait_metric("path_received_bytes_total", metrics("path_received_bytes_total",
                                                            path="warm") + 1, path="warm")


def test_a_sweep_reads_the_same_after_a_restart(start):
    first = start(IDLE)
    sweep = first.sweep(**PACED, size=[100, 1000, "1M"], repeats=2,
                        name="'); DROP TABLE sweeps; --", labels={"a": "\u00e9\"\\"})
    first.stop()
    second = start(IDLE, state=first.state)
    assert second.result(sweep["id"]) == sweep
    assert second.metrics().find("sweep_valid", sweep=sweep["name"])
    assert [each["id"] for each in second.listed("&name=')%3B+DROP+TABLE+sweeps%3B+--")] == [
        sweep["id"]]


def test_a_kill_at_any_moment_loses_no_finished_trial(start, tmp_path):
    seen, moments = {}, random.Random(7)
    for _ in range(12):
        daemon = start(IDLE, state=tmp_path / "state")
        running = daemon.submit(**PACED, size="16:1024:1.2", duration="10ms", warmup=0, repeats=100)
        queued = daemon.submit(**PACED)
        wait_for(lambda: daemon.get(f"/api/v1/sweeps/{running}?cells=no")["progress"]["done"],
                 "a trial")
        time.sleep(moments.random() / 10)
        seen[running], seen[queued] = daemon.get(f"/api/v1/sweeps/{running}")["cells"], []
        time.sleep(moments.random() / 50)
        daemon.stop(signal.SIGKILL)
    daemon = start(IDLE, state=tmp_path / "state")
    assert not store_error(daemon) and len(daemon.listed()) == len(seen)
    for sweep_id, cells in seen.items():
        sweep = daemon.result(sweep_id)
        assert sweep["state"] == "interrupted" and len(sweep["cells"]) >= len(cells)
        assert sum(len(cell["trials"]) for cell in sweep["cells"]) == sweep["progress"]["done"]
        for before, after in zip(cells, sweep["cells"]):
            assert after["trials"][:len(before["trials"])] == before["trials"]


@pytest.mark.quiet
def test_retention_spares_what_is_pinned(start):
    daemon = start(IDLE)
    pinned, other = daemon.undisturbed(**PACED, duration="300ms"), daemon.sweep(**PACED, name="n")
    daemon.cli("baseline", "pin", pinned["id"])
    daemon.reload("[daemon]\nretention = 1s\n" + IDLE)
    wait_for(lambda: [sweep["id"] for sweep in daemon.listed()] == [pinned["id"]], "the expiry")
    assert daemon.request("GET", f"/api/v1/sweeps/{other['id']}").status == 404
    assert not daemon.metrics().find("sweep_valid")
    assert daemon.result(pinned["id"]) == {**pinned, "pinned": True}
    daemon.cli("baseline", "unpin", pinned["id"])
    wait_for(lambda: not daemon.listed(), "the expiry")
    wait_for(lambda: not daemon.get("/api/v1/history")["cells"], "the cell to be forgotten")


def alter(file, sql):
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute(sql)


def overwrite(file, offset, length):
    with file.open("r+b") as opened:
        opened.seek(offset)
        opened.write(random.Random(1).randbytes(length))


@pytest.mark.parametrize("spoil, expected", [
    (lambda file: alter(file, "PRAGMA user_version = 4"), "format 4, which is newer"),
    (lambda file: alter(file, "PRAGMA application_id = 5"), "is not Warmwire's"),
    (lambda file: file.write_text("not a database\n" * 100), "is damaged"),
    (lambda file: overwrite(file, 8192, 20000), "is damaged"),
    (lambda file: file.write_bytes(file.read_bytes()[:10000]), "is damaged"),
], ids=["newer", "foreign", "text", "overwritten", "cut"])
def test_a_store_that_cannot_be_used_is_left_alone(start, spoil, expected):
    first = start(WARM)
    old = first.sweep(**PACED)
    first.stop()
    file = first.state / "warmwire.db"
    spoil(file)
    spoilt = file.read_bytes()

    daemon = start(WARM, state=first.state)
    assert expected in store_error(daemon) and str(file) in store_error(daemon)
    assert expected in daemon.log() and expected in daemon.cli("status").stdout
    refusal = daemon.request("GET", f"/api/v1/sweeps/{old['id']}")
    assert refusal.status == 503 and expected in refusal.json()["error"]["message"]
    sweep = daemon.sweep(**PACED)
    assert expected in sweep["store_error"] and sweep["verdicts"] == {"not_judged": 1}
    assert [each["id"] for each in daemon.listed()] == [sweep["id"]]
    assert_still_serves(daemon)
    assert file.read_bytes() == spoilt

    file.rename(file.with_name("spoilt"))
    wait_for(lambda: "store_error" not in daemon.result(sweep["id"]), "a new store")
    daemon.stop()
    assert file.with_name("spoilt").read_bytes() == spoilt
    assert start(WARM, state=first.state).result(sweep["id"])["cells"] == sweep["cells"]


@pytest.fixture
def disk(tmp_path, cleanup):
    need_root()
    folder = tmp_path / "disk"
    folder.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=2m", "none", folder)
    cleanup.callback(run, "umount", "--lazy", folder)
    return folder


def stored_format(folder):
    with contextlib.closing(sqlite3.connect(folder / "warmwire.db")) as database:
        return database.execute("PRAGMA user_version").fetchone()[0]


def test_a_store_of_format_1_is_read_as_it_is_until_there_is_room_to_migrate(start, disk):
    release = Release(RELEASES / "89a8047")
    release.copy_state(disk / "state")
    filler = fill(disk / "filler")
    # Room for SQLite's index of its log, and too little for the new tables.
    os.truncate(filler, filler.stat().st_size - 48 * 1024)
    daemon = start(config() + section("warm", "udp"), state=disk / "state", ready=False)
    assert "the disk is full" in store_error(daemon)
    for name, sweep_id in release.read("stored.json")["ids"].items():
        assert daemon.result(sweep_id)["cells"], name
    assert "the disk is full" in daemon.get("/api/v1/series?path=warm")["store_error"]
    assert stored_format(disk / "state") == 1

    filler.unlink()
    daemon.wait_metric("store_up", 1)
    assert stored_format(disk / "state") == 3
    assert_none(changed_answers(daemon, release))


def test_a_store_of_format_1_on_a_read_only_disk_is_left_as_it_is(start, disk):
    release = Release(RELEASES / "89a8047")
    release.copy_state(disk / "state")
    run("mount", "-o", "remount,ro", disk)
    daemon = start(config(), state=disk / "state")
    assert "cannot be used" in store_error(daemon)
    run("mount", "-o", "remount,rw", disk)
    daemon.wait_metric("store_up", 1)
    assert_none(changed_answers(daemon, release))


@pytest.mark.parametrize("from_the_start", [False, True])
def test_a_full_disk_loses_nothing(start, disk, from_the_start):
    daemon = start(WARM, state=disk)
    before = daemon.sweep(**PACED)
    if from_the_start:
        daemon.stop()
    fill(disk / "filler")
    if from_the_start:
        daemon = start(WARM, state=disk)
    result = daemon.cli("sweep", "--path=idle", "--rate=100M", "--duration=50ms")
    assert "the disk is full" in result.stderr and "the disk is full" in store_error(daemon)
    assert_still_serves(daemon)

    (disk / "filler").unlink()
    daemon.reload(WARM)  # its event is written at once, and the sweep only at its next try
    daemon.wait_metric("store_up", 1)
    daemon.stop(signal.SIGKILL)
    daemon = start(WARM, state=disk)
    assert [(sweep["state"], sweep["progress"]["done"]) for sweep in daemon.listed()] == [
        ("done", 3), ("done", 1)]
    assert daemon.result(before["id"]) == before


def test_a_store_that_is_moved_away_stays_whole_and_a_new_one_begins(start, tmp_path):
    daemon = start(IDLE)
    old = daemon.sweep(**PACED)
    (tmp_path / "moved").mkdir()
    (daemon.state / "warmwire.db").rename(tmp_path / "moved/warmwire.db")
    new = daemon.sweep(**PACED)
    daemon.stop(signal.SIGKILL)
    for state, sweep in (daemon.state, new), (tmp_path / "moved", old):
        assert [each["id"] for each in start(IDLE, state=state).listed()] == [sweep["id"]]


def test_two_daemons_do_not_share_a_store(start):
    first = start(IDLE)
    running = first.submit(**PACED, duration="1h")
    assert "another daemon's" in store_error(start(IDLE, state=first.state))
    assert first.get(f"/api/v1/sweeps/{running}")["state"] == "running"


def test_a_second_daemon_leaves_the_pauses_of_the_first_alone(start):
    first = start(IDLE)
    second = start(IDLE, state=first.state)
    first.pause(holder="job 1")
    assert "another daemon's" in second.pause(holder="job 2")["store_error"]
    second.resume(holder="job 2")
    assert not start(IDLE, state=first.state).status()["pauses"]
    first.stop()
    assert [pause["holder"] for pause in start(IDLE, state=first.state).status()["pauses"]] == [
        "job 1"]


def test_a_second_daemon_does_not_take_the_directory_while_the_first_restarts(start):
    first = start(IDLE)
    sweep = first.store_output(outputs.osu_bw())
    first.pause(holder="job 1")
    second = start(IDLE, state=first.state)
    first.stop()
    second.reload(IDLE)
    assert second.request("GET", f"/api/v1/sweeps/{sweep['id']}").status == 503
    again = start(IDLE, state=first.state)
    assert [pause["holder"] for pause in again.status()["pauses"]] == ["job 1"]
    assert again.result(sweep["id"]) == sweep and "another daemon's" in store_error(second)


def test_a_sweep_that_expires_in_steps_is_seen_whole_or_not_at_all(start):
    daemon = start(IDLE)
    table = "# OSU MPI Bandwidth Test v7.4\n# Size Bandwidth (MB/s)\n" + "".join(
        f"{size} 1.50\n" for size in range(1, 3001))
    sweep = daemon.store_output(table)
    route = f"/api/v1/sweeps/{sweep['id']}"
    assert len(sweep["cells"]) == 3000
    daemon.reload("[daemon]\nretention = 1s\n" + IDLE)

    def is_gone():
        reply = daemon.request("GET", route)
        assert reply.status == 404 or reply.json() == sweep or "expired" in reply.json()[
            "store_error"]
        return reply.status == 404
    wait_for(is_gone, "the expiry")
    with contextlib.closing(sqlite3.connect(daemon.state / "warmwire.db")) as database:
        wait_for(lambda: not any(database.execute(f"SELECT count(*) FROM {name}").fetchall()[0][0]
                                 for name in ("sweeps", "cells", "summaries", "trials", "series")),
                 "its rows")


@pytest.mark.parametrize("table, column", [
    ("sweeps", "heading"), ("details", "body"), ("trials", "record"), ("cells", "identity"),
    ("cells", "outcome"), ("cells", "sample"), ("series", "identity"), ("series", "baseline"),
    ("series", "regression"), ("latest", "numbers")])
def test_one_unreadable_row_costs_that_row_alone(start, table, column):
    first = start(IDLE)
    sweeps = [first.store_output(outputs.osu_bw(slower), name="n", tolerance="5%")
              for slower in (1, 1, 1, 2)]
    first.stop()
    alter(first.state / "warmwire.db", f"UPDATE {table} SET {column} = '{{\"cut' WHERE rowid = 1")
    daemon = start(IDLE, state=first.state)
    assert [each["id"] for each in daemon.listed()] == [each["id"] for each in sweeps[::-1]]
    spoilt = daemon.result(sweeps[0]["id"])
    assert spoilt["cells"][1:] == sweeps[0]["cells"][1:]
    assert spoilt == sweeps[0] or "cannot be read from the store" in str(spoilt)
    assert [daemon.result(each["id"]) for each in sweeps[1:]] == sweeps[1:]
    assert len(daemon.get("/api/v1/history?path=n&peer=")["cells"]) >= 2
    assert daemon.get("/api/v1/history?path=n&cell=size%3D64+benchmark%3Dosu_bw")["points"]
    assert len(daemon.get("/api/v1/regressions")["regressions"]) >= 2
    again = daemon.store_output(outputs.osu_bw(2), name="n", tolerance="5%")
    assert again["verdicts"]["regressed"] >= 2 and daemon.metrics()("store_up") == 1
    result = daemon.cli("check", check=False)
    assert result.returncode == 1 and f"whose {column} cannot be read" in result.stdout


def test_saved_summaries_give_the_bytes_that_the_trials_give_and_yield_to_them(start):
    first = start(IDLE)
    first.sweep(**PACED, repeats=1)  # too small to need any
    measured = first.sweep(**PACED, size=list(range(100, 150)), repeats=2, duration="10ms",
                           warmup=0)
    measured["cells"][0]["reruns"] = measured["cells"][0]["trials"]
    imported = first.request("POST", "/api/v1/imports", {**measured, "id": "another"}).json()
    assert len(imported["cells"][0]["reruns"]) == 2
    first.stop()
    daemon, file = start(IDLE, state=first.state), first.state / "warmwire.db"

    def bodies():
        return [daemon.request("GET", f"/api/v1/sweeps/{each['id']}").body
                for each in (measured, imported)]
    joined = bodies()
    with contextlib.closing(sqlite3.connect(file)) as database:
        assert [crc for crc, in database.execute("SELECT crc FROM summaries ORDER BY rowid")] == [
            zlib.crc32(line.removesuffix(b",")) for body in joined
            for line in body.removesuffix(b"]}\n").splitlines()[1:]]
    alter(file, "UPDATE summaries SET summary = json_set(summary, '$.status', 'invalid')")
    assert bodies() == joined
    alter(file, "DELETE FROM summaries")
    assert bodies() == joined


@contextlib.contextmanager
def locked(daemon):
    with contextlib.closing(sqlite3.connect(daemon.state / "warmwire.db", timeout=PATIENCE,
                                            isolation_level=None)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


def test_an_import_waits_for_another_programs_write(start):
    daemon = start(IDLE)
    with ThreadPoolExecutor() as pool:
        with locked(daemon):
            stored = [pool.submit(daemon.store_output, outputs.osu_bw()) for _ in range(3)]
            wait_for(lambda: "another program has locked it" in store_error(daemon), "the lock")
        assert [len(each.result()["cells"]) for each in stored] == [3] * 3
    assert len(daemon.listed()) == 3 and daemon.metrics()("store_up") == 1


def test_an_import_also_waits_for_its_baselines_if_the_store_was_locked_at_the_start(start):
    first = start(IDLE)
    first.cli("baseline", "pin", first.store_output(outputs.osu_bw())["id"])
    first.stop()
    with ThreadPoolExecutor() as pool:
        with locked(first):
            daemon = start(IDLE, state=first.state)
            slower = pool.submit(daemon.store_output, outputs.osu_bw(2), tolerance="5%")
            assert "another program has locked it" in daemon.sweep(**PACED)["store_error"]
        assert slower.result()["verdicts"] == {"regressed": 3}


def test_a_store_in_trouble_is_a_warning_and_recovers_by_itself(start):
    daemon = start(IDLE)
    sweep = daemon.store_output(outputs.osu_bw())
    with locked(daemon):
        assert daemon.request("PUT", f"/api/v1/baselines/{sweep['id']}").status == 503
        result = daemon.cli("check", check=False)
        assert result.returncode == 1 and "another program has locked it" in result.stdout
    daemon.wait_metric("store_up", 1)
    assert daemon.cli("check").stdout.startswith("WARMWIRE OK")


def test_the_metrics_of_named_sweeps_are_bounded_and_current(start):
    daemon = start(IDLE)
    brief = {**PACED, "duration": "10ms", "warmup": 0, "name": "n"}
    daemon.sweep(**brief, size=list(range(100, 610)))
    assert len(daemon.metrics().find("sweep_valid")) == 500
    daemon.sweep(**brief, size=50)
    assert [labels["cell"] for labels, _ in daemon.metrics().find("sweep_valid")] == [
        "size=50 rate=100Mbit"]
    daemon.reload(section("other", "udp"))
    assert not daemon.metrics().find("sweep_valid")
