"""Pauses, and the check that a scheduler makes."""
import ctypes
import fcntl
import http.server
import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.daemon import IDLE, schedule, section
from harness.support import BUILD, is_alive, need_root, run, wait_for

WARM = section("a", "udp", rate="1M")


def holders(daemon):
    return [pause["holder"] for pause in daemon.status()["pauses"]]


def test_the_host_is_free_from_the_answer_until_the_last_holder_resumes(start):
    daemon = start(WARM + section("broken", "tcp", rx_device="missing"), ready=False)
    daemon.wait_state("a", "warm"), daemon.wait_state("broken", "failed")
    assert daemon.pause(holder="one")["paused"] and not daemon.workers()
    daemon.cli("pause", "--holder", "two")
    metrics = daemon.metrics()
    assert metrics("paused") == 1 and metrics("path_state", path="broken", state="paused") == 1
    assert metrics("path_sent_messages_total", path="a") == metrics(
        "path_received_messages_total", path="a")
    assert daemon.request("GET", "/readyz").status == 200
    assert "paused by 'two'" in daemon.cli("resume", "--holder", "one").stdout
    assert daemon.resume(holder="stranger")["paused"] and not daemon.workers()
    assert not daemon.resume(holder="two")["paused"]
    assert daemon.wait_state("a", "warm")["restarts"] == 0


def test_a_frozen_worker_does_not_hold_a_pause_up(start):
    daemon = start(WARM)
    os.kill(daemon.path("a")["rx"]["pid"], signal.SIGSTOP)
    daemon.pause()
    wait_for(lambda: not daemon.workers(), "the workers to end")
    assert daemon.path("a")["state"] == "paused"


def hold_at_exit(pid, cleanup):
    """As a driver that hangs would. Returns what lets the process go."""
    need_root()
    libc, seize, detach, trace_exit = ctypes.CDLL(None), 0x4206, 17, 0x40

    def release():
        libc.ptrace(detach, pid, None, None)
    assert libc.ptrace(seize, pid, None, ctypes.c_long(trace_exit)) == 0
    cleanup.callback(release)
    return release


def test_a_pause_says_so_if_a_worker_will_not_go(start, cleanup):
    daemon = start(WARM)
    pid = daemon.path("a")["rx"]["pid"]
    release = hold_at_exit(pid, cleanup)
    with ThreadPoolExecutor() as pool:
        command = pool.submit(daemon.cli, "pause", "--holder", "job", check=False)
        reply = daemon.request("POST", "/api/v1/pause", {"holder": "job"})
    assert is_alive(pid) and reply.status == 409
    cause = f"the host is not free: process {pid} was killed but has not exited"
    assert cause in reply.json()["error"]["message"] and cause in daemon.log()
    assert command.result().returncode == 1 and cause in command.result().stderr
    assert holders(daemon) == ["job"]
    release()
    assert daemon.pause(holder="job")["paused"] and not daemon.workers()


def test_a_trial_whose_peer_hangs_does_not_hold_a_pause_up(start, cleanup):
    class NeverDone(http.server.BaseHTTPRequestHandler):
        """Gives its lock, and finishes no step."""

        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"quiet": true}')
        do_DELETE = do_POST

        def log_message(self, *ignored):
            pass

    peer = cleanup.enter_context(http.server.HTTPServer(("127.0.0.1", 0), NeverDone))
    threading.Thread(target=peer.serve_forever, daemon=True).start()
    cleanup.callback(peer.shutdown)
    daemon = start(IDLE + section("far", "udp", warm="no",
                                  peer=f"http://127.0.0.1:{peer.server_port}"))
    running = daemon.submit(rate="1M", together=True)
    wait_for(daemon.workers, "the trial")
    assert daemon.pause()["paused"] and not daemon.workers()
    assert daemon.result(running)["state"] == "interrupted"


def test_a_pause_survives_a_restart_and_expires(start):
    daemon = start(WARM)
    daemon.pause(holder='<b>"long"', **{"for": "1h"})
    daemon.pause(holder="short", **{"for": "3s"})
    daemon.stop(signal.SIGKILL)
    daemon = start(WARM, state=daemon.state)
    assert daemon.path("a")["state"] == "paused" and daemon.path("a")["sent_messages"] == 0
    daemon.resume(holder='<b>"long"')
    daemon.wait_state("a", "warm")
    assert "the pause of 'short' has expired" in daemon.log() and not holders(daemon)


def saved_holders(daemon):
    saved = json.loads((daemon.state / "pauses.json").read_text())
    return [pause["holder"] for pause in saved["pauses"]]


def hang_the_next_write(daemon, cleanup):
    """Opening a file blocks in the kernel while another holds a lease on it. Close it to thaw."""
    cleanup.callback(signal.signal, signal.SIGIO, signal.signal(signal.SIGIO, signal.SIG_IGN))
    draft = daemon.state / "pauses.json.new"
    draft.touch()
    lease = cleanup.enter_context(draft.open())
    fcntl.fcntl(lease, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    return lease


def test_an_answer_without_a_store_error_is_on_disk(start):
    daemon = start(IDLE)

    def pause_and_resume(holder):
        assert "store_error" not in daemon.pause(holder=holder) and holder in saved_holders(daemon)
        assert "store_error" not in daemon.resume(holder=holder)
        assert holder not in saved_holders(daemon)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(pause_and_resume, map(str, range(80))))


def test_a_pause_takes_effect_while_its_write_hangs_and_is_saved_afterwards(start, cleanup):
    daemon = start(WARM)
    daemon.pause(holder="old", keep_warm=True)
    lease = hang_the_next_write(daemon, cleanup)
    cause = "the disk has not yet finished writing"
    assert cause in daemon.pause(holder="job").get("store_error", "") and not daemon.workers()
    assert cause in daemon.cli("resume", "--holder", "old").stderr and cause in daemon.log()
    assert daemon.metrics()("paused") == 1 and holders(daemon) == ["job"]
    assert saved_holders(daemon) == ["old"]
    lease.close()
    wait_for(lambda: saved_holders(daemon) == ["job"], "the newest state to be saved")
    assert "store_error" not in daemon.pause(holder="next")


def test_the_daemon_stops_while_the_write_of_a_pause_hangs(start, cleanup):
    daemon = start(IDLE)
    hang_the_next_write(daemon, cleanup)
    assert "store_error" in daemon.pause()
    daemon.stop()
    assert "gave up waiting for" in daemon.log()


def test_a_write_that_fails_is_reported_and_the_next_is_tried(start):
    daemon = start(IDLE)
    (daemon.state / "pauses.json.new").mkdir()
    assert "Is a directory" in daemon.pause(holder="one")["store_error"]
    (daemon.state / "pauses.json.new").rmdir()
    assert "store_error" not in daemon.pause(holder="two")
    assert saved_holders(daemon) == ["one", "two"]


def test_only_the_only_holder_sweeps(start):
    daemon = start(WARM)
    running, queued = (daemon.submit(rate="1k", duration="1h", repeats=1) for _ in range(2))
    daemon.wait_state("a", "sweeping")
    daemon.pause(holder="job")
    assert not daemon.workers()
    for sweep in map(daemon.result, (running, queued)):
        assert (sweep["state"], sweep["error"]) == ("interrupted", "the host is paused by 'job'")
    for request in ({}, {"holder": "other"}):
        assert daemon.request("POST", "/api/v1/sweeps", request).status == 409
    assert daemon.sweep(rate="1M", holder="job")["state"] == "done"
    wait_for(lambda: not daemon.workers(), "the sweep's workers to end")
    assert daemon.path("a")["state"] == "paused"
    daemon.pause(holder="other")
    assert daemon.request("POST", "/api/v1/sweeps", {"holder": "job"}).status == 409


def test_keep_warm_stops_only_schedules_and_a_missed_turn_is_made_up(start):
    daemon = start(WARM)
    worker = daemon.path("a")["tx"]["pid"]
    daemon.cli("pause", "--keep-warm")
    daemon.reload(WARM + schedule("often", every="1s"))
    daemon.wait_metric("sweep_excused_timestamp_seconds", 1)
    assert not daemon.listed() and daemon.wait_state("a", "warm")["tx"]["pid"] == worker
    due = daemon.status()["schedules"][0]["next"]
    assert due <= daemon.pause(holder="clock", **{"for": "1ms"})["pauses"][-1]["until"]
    daemon.cli("resume")
    wait_for(daemon.listed, "the sweep")


def test_a_wrong_request_names_its_field(start):
    daemon = start(IDLE)
    for request, field in (({"for": "soon"}, "for"), ({"holder": ""}, "holder"),
                           ({"holder": "a\nb"}, "holder"), ({"keepwarm": True}, "keepwarm")):
        reply = daemon.request("POST", "/api/v1/pause", request)
        assert (reply.status, reply.json()["error"]["field"]) == (400, field)
    assert not holders(daemon)


@pytest.mark.quiet
def test_check_exits_as_a_nagios_plugin_does(start):
    daemon = start(WARM)
    assert daemon.cli("check").stdout.startswith("WARMWIRE OK")
    regressed = section("slow", "udp", warm="no", tx_cpus="none", rx_cpus="none")
    daemon.reload(WARM + regressed)
    # One sweep is not yet repeated evidence.
    for level in (1, 2):
        daemon.undisturbed(path="slow", rate="100M", duration="300ms", name="n",
                           min_throughput="1G")
        assert daemon.cli("check", check=False).returncode == level
    daemon.reload(section("broken", "tcp", rx_device="missing"))
    daemon.wait_state("broken", "failed")
    result = daemon.cli("check", "--json", check=False)
    assert (result.returncode, json.loads(result.stdout)["status"]) == (2, "CRITICAL")
    daemon.stop()
    result = run(BUILD / "warmwire", "check", "--url", daemon.url, check=False)
    assert result.returncode == 3 and result.stdout.startswith("WARMWIRE UNKNOWN")
