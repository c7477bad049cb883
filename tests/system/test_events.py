"""Pauses, sweeps, reloads and restarts are recorded, with the times at which they happened."""
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor

from harness.daemon import IDLE
from harness.incidents import seconds
from harness.support import wait_for


def events(daemon, query=""):
    return daemon.get(f"/api/v1/events?{query}")["events"]


def timed(action):
    """Returns what tells whether a time lies within the action."""
    before = time.time() - 0.002
    action()
    after = time.time()
    return lambda text: before <= seconds(text) <= after


def test_what_is_done_to_a_host_is_listed_by_window_and_page(start):
    daemon = start(IDLE)
    assert daemon.get("/api/v1/events") == {"events": []}
    holder = "job <7> 'x'"
    in_pause = timed(lambda: daemon.pause(holder=holder))
    (pause,) = events(daemon)
    assert (pause["kind"], pause["holder"], pause["ended"]) == ("pause", holder, None)
    assert in_pause(pause["began"]) and pause["until"] == daemon.status()["pauses"][0]["until"]
    in_resume = timed(lambda: (daemon.resume(holder=holder), daemon.status()))
    done = daemon.sweep(name="nightly", rate="1M")
    wait_for(lambda: events(daemon)[0]["ended"], "the sweep to let go")
    in_reload = timed(lambda: daemon.reload(IDLE))
    daemon.reload("nonsense")

    reload, sweep, ended = listed = events(daemon)
    assert ended["id"] == pause["id"] and in_resume(ended["ended"])
    assert (sweep["sweep"], sweep["name"]) == (done["id"], "nightly")
    assert sweep["began"] == done["started"]
    assert done["finished"] <= sweep["ended"] <= reload["began"] == reload["ended"]
    assert reload["kind"] == "reload" and in_reload(reload["began"])

    assert events(daemon, f"since={done['finished']}&until={done['finished']}")[-1:] == [sweep]
    assert events(daemon, f"until={pause['began']}") == [ended]
    page = daemon.get("/api/v1/events?since=1h&limit=2")
    assert page["events"] == listed[:2] and daemon.get(page["next"]) == {"events": listed[2:]}
    for query in "limit=0", "limit=1001", "since=soon", "before=x", "since=1m&until=1h":
        reply = daemon.request("GET", f"/api/v1/events?{query}")
        assert (reply.status, reply.json()["error"]["field"]) == (400, query.split("=")[0])


def test_a_pause_ends_at_its_time_though_the_daemon_sees_that_late(start, cleanup):
    daemon = start(IDLE)
    daemon.pause(**{"for": "300ms"})
    (pause,) = events(daemon)
    cleanup.callback(daemon.process.send_signal, signal.SIGCONT)
    daemon.process.send_signal(signal.SIGSTOP)
    wait_for(lambda: time.time() > seconds(pause["until"]) + 0.01, "the pause to run out")
    daemon.process.send_signal(signal.SIGCONT)
    assert wait_for(lambda: events(daemon)[0]["ended"], "its end") == pause["until"]


def test_a_restart_is_recorded_and_what_a_killed_daemon_left_open_is_closed(start, tmp_path):
    def restart():
        daemons.append(start(IDLE, state=tmp_path / "state"))
    daemons = []
    restart()
    daemons[0].pause(holder="job")
    in_stop, in_start = timed(daemons[0].stop), timed(restart)
    orderly, pause = events(daemons[1])
    assert (orderly["kind"], orderly["orderly"], pause["ended"]) == ("restart", True, None)
    assert in_stop(orderly["began"]) and in_start(orderly["ended"])

    running = daemons[1].submit(holder="job", rate="1k", duration="1h")
    daemons[1].wait_state("idle", "sweeping")
    daemons[1].pause(holder="job", **{"for": "1s"})
    until = events(daemons[1])[-1]["until"]
    daemons[1].stop(signal.SIGKILL)
    died = time.time()
    wait_for(lambda: time.time() > seconds(until), "the pause to run out")
    restart()
    killed, sweep, *earlier = events(daemons[2])
    assert killed["orderly"] is False and sweep["began"] <= killed["began"] == sweep["ended"]
    assert seconds(killed["began"]) <= died and sweep["sweep"] == running
    assert earlier == [orderly, {**pause, "until": until, "ended": until}]


def test_events_are_kept_in_memory_while_the_store_takes_no_writes(start, tmp_path):
    daemon = start(IDLE, state=tmp_path / "state")
    daemon.pause(holder="first")
    events(daemon)
    other = sqlite3.connect(daemon.state / "warmwire.db", isolation_level=None)
    other.execute("BEGIN IMMEDIATE")
    daemon.resume(holder="first"), daemon.reload(IDLE)
    wait_for(lambda: "store_error" in daemon.get("/api/v1/events"), "the store's trouble")
    page = daemon.get("/api/v1/events")
    assert [(each["kind"], bool(each["ended"])) for each in page["events"]] == [
        ("reload", True), ("pause", True)]
    other.close()
    daemon.stop()
    assert events(start(IDLE, state=tmp_path / "state"))[1:] == page["events"]


def test_more_events_than_memory_holds_come_from_the_store_in_pages(start):
    def job(number):
        daemon.pause(holder=str(number), keep_warm=True), daemon.resume(holder=str(number))
    daemon = start(IDLE)
    with ThreadPoolExecutor(16) as jobs:
        list(jobs.map(job, range(1100)))
    assert len(events(daemon)) == 200
    page = daemon.get("/api/v1/events?limit=1000")
    listed = page["events"] + daemon.get(page["next"])["events"]
    assert sorted(int(each["holder"]) for each in listed) == list(range(1100))
