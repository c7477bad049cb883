"""Warm paths on loopback: their cores, their privileges, and what happens when they break."""
import os
import signal
import socket
import subprocess

import pytest

from harness.daemon import section
from harness.support import (BUILD, children_of, cpu_seconds, is_alive, need_root, need_two_cpus,
                             process_status, run, wait_for)


def bound(cleanup, kind):
    holder = cleanup.enter_context(socket.socket(socket.AF_INET, kind))
    holder.bind(("127.0.0.1", 0))
    if kind == socket.SOCK_STREAM:
        holder.listen()
    return holder


def test_with_no_config_two_loops_are_warm(start):
    daemon = start()
    assert [(path["name"], path["state"], path["rx"]["address"])
            for path in daemon.status()["paths"]] == [("loop-tcp", "warm", "127.0.0.1"),
                                                      ("loop-udp", "warm", "127.0.0.1")]
    for name in ("loop-tcp", "loop-udp"):
        metrics = daemon.wait_metric("path_rtt_seconds_count", 2, path=name)
        assert metrics("path_up", path=name) == 1
        assert metrics("path_state", path=name, state="warm") == 1
        assert metrics("path_lost_messages_total", path=name) == 0
        assert metrics("path_corrupt_messages_total", path=name) is None


def test_an_ordinary_user_can_run_it(start, as_nobody):
    daemon = start(**as_nobody)
    assert process_status(daemon.pid)["Uid"].startswith("65534")
    assert daemon.cell(path="loop-tcp", copy=False)["trials"][0]["received_messages"] > 0


def test_only_the_launcher_keeps_capabilities(start):
    need_root()
    daemon = start()
    net_bind_service_and_admin = 1 << 10 | 1 << 12
    assert int(process_status(daemon.pid)["CapPrm"], 16) == 0
    worker = process_status(daemon.path("loop-udp")["rx"]["pid"])
    assert int(worker["CapPrm"], 16) & ~net_bind_service_and_admin == 0
    assert worker["NoNewPrivs"] == "1"


def test_each_stream_is_pinned_in_written_order(start):
    first, second = need_two_cpus()
    daemon = start(section("a", "udp", streams=3, tx_cpus=f"{second},{first}", rx_cpus="none")
                   + section("b", "tcp"))
    path = daemon.path("a")
    assert path["tx"]["cpus"] == [second, first, second]
    assert [os.sched_getaffinity(thread["tid"]) for thread in path["tx"]["threads"]] == [
        {second}, {first}, {second}]
    assert os.sched_getaffinity(path["rx"]["threads"][0]["tid"]) == os.sched_getaffinity(0)
    assert daemon.path("b")["tx"]["cpus"] != daemon.path("b")["rx"]["cpus"]


def test_a_thread_that_is_moved_is_put_back_and_counted(start):
    first, second = need_two_cpus()
    daemon = start(section("a", "udp", tx_cpus=first))
    tid = daemon.path("a")["tx"]["threads"][0]["tid"]
    os.sched_setaffinity(tid, {second})
    daemon.wait_metric("path_migrations_total", 1)
    wait_for(lambda: os.sched_getaffinity(tid) == {first}, "the pin")


def test_a_spinning_core_is_busy_but_hardly_useful_and_the_daemon_keeps_off(start):
    cpu = need_two_cpus()[1]
    daemon = start(section("a", "udp", poll="spin", tx_cpus=cpu, rx_cpus=cpu, rate="100k"))
    path = daemon.path("a")
    metrics = daemon.wait_metric("worker_cpu_seconds_total", 1, end="rx", cpu=cpu)
    used = metrics("worker_cpu_seconds_total", end="rx")
    assert used <= cpu_seconds(path["rx"]["pid"])
    assert 0 < metrics("worker_useful_seconds_total", end="rx") < used / 2
    daemon.wait_metric("cpu_busy_ratio", 0.95, cpu=cpu)
    for pid in (daemon.pid, path["tx"]["pid"]):
        assert cpu not in os.sched_getaffinity(pid)


@pytest.mark.punctual
@pytest.mark.parametrize("number, cause", [(signal.SIGKILL, "killed by signal 9"),
                                           (signal.SIGSTOP, "is stopped or hangs")])
@pytest.mark.parametrize("end", ["tx", "rx"])
def test_a_killed_or_stopped_worker_shows_and_comes_back(start, number, cause, end):
    """A scrape must fall into the first back-off, which is 250 ms."""
    daemon = start()
    names = ("loop-tcp", "loop-udp")
    victims = [daemon.path(name)[end]["pid"] for name in names]
    daemon.metrics()
    for pid in victims:
        os.kill(pid, number)

    seen_down = set()

    def all_were_down():
        metrics = daemon.metrics()
        seen_down.update(name for name in names if metrics("path_up", path=name) == 0)
        return len(seen_down) == len(names)
    wait_for(all_were_down, "path_up to be 0", pause=0.01)
    for name, pid in zip(names, victims):
        daemon.wait_metric("path_restarts_total", 1, path=name)
        received = daemon.wait_state(name, "warm")["received_messages"]
        metrics = daemon.wait_metric("path_received_messages_total", received + 1, path=name)
        assert metrics("path_lost_messages_total", path=name) == 0
        assert f"path {name}: failed: {end}: process {pid}" in daemon.log()
        assert not is_alive(pid)
    assert cause in daemon.log()


def test_no_worker_outlives_a_killed_daemon(start):
    daemon = start()
    children = children_of(daemon.pid)
    assert len(children) >= 5
    os.kill(daemon.path("loop-udp")["tx"]["pid"], signal.SIGSTOP)
    daemon.expected_status = -signal.SIGKILL
    daemon.process.kill()
    wait_for(lambda: not any(map(is_alive, children)), "the children to die")


def test_a_path_that_cannot_start_says_why_while_the_rest_run(start, cleanup):
    tcp, udp = bound(cleanup, socket.SOCK_STREAM), bound(cleanup, socket.SOCK_DGRAM)
    broken = {
        "tcp-port": (section("tcp-port", "tcp", rx_port=tcp.getsockname()[1]), "already in use"),
        "udp-port": (section("udp-port", "udp", rx_port=udp.getsockname()[1], streams=2),
                     "already in use"),
        "netns": (section("netns", "tcp", tx_netns="wwtest-absent", rx_netns="wwtest-absent"),
                  "no network namespace wwtest-absent"),
        "core": (section("core", "udp", rx_cpus=1023), "rx_cpus: CPU 1023 is not there"),
        "device": (section("device", "udp", rx_device="wwtest0"), "rx: there is no device wwtest0"),
    }
    daemon = start(section("good", "tcp") + "".join(text for text, _ in broken.values()),
                   ready=False)
    for name, (_, cause) in broken.items():
        assert cause in daemon.wait_state(name, "failed")["error"]
    daemon.wait_state("good", "warm")
    readiness = daemon.request("GET", "/readyz")
    assert readiness.status == 503 and b"core: failed: rx_cpus" in readiness.body
    assert daemon.request("GET", "/healthz").status == 200

    tcp.close()
    assert daemon.wait_state("tcp-port", "warm")["error"] is None


def test_strays_are_counted_apart_and_change_nothing(start):
    daemon = start(section("udp", "udp", verify="yes", streams=2) + section("tcp", "tcp"))
    junk = [b"", b"x", bytes(16), bytes(1000), os.urandom(1000), os.urandom(60000)]
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as stranger:
        for datagram in junk:
            stranger.sendto(datagram, ("127.0.0.1", daemon.path("udp")["rx"]["port"]))
    with socket.create_connection(("127.0.0.1", daemon.path("tcp")["rx"]["port"])) as stranger:
        stranger.sendall(b"GET / HTTP/1.0\r\n\r\n")

    daemon.wait_metric("path_stray_messages_total", 1, path="tcp")
    metrics = daemon.wait_metric("path_stray_messages_total", len(junk), path="udp")
    assert metrics("path_stray_messages_total", path="udp") == len(junk)
    for name in ("lost", "late", "reordered", "duplicate", "corrupt"):
        assert metrics(f"path_{name}_messages_total", path="udp") == 0
    assert [value for _, value in metrics.find("path_restarts_total")] == [0, 0]

    daemon.submit(path="tcp", duration="1h", rate="1M", repeats=1)
    daemon.wait_state("tcp", "sweeping")
    metrics = daemon.metrics()
    for name in ("udp", "tcp"):
        assert (metrics("path_received_bytes_total", path=name)
                == metrics("path_sent_bytes_total", path=name))


def test_a_path_that_is_not_warm_has_workers_only_in_sweeps(start):
    daemon = start(section("a", "tcp", warm="no"))
    assert daemon.path("a")["state"] == "resting" and "pid" not in daemon.path("a")["tx"]
    assert daemon.cell()["trials"][0]["received_messages"] > 0
    wait_for(lambda: "pid" not in daemon.path("a")["tx"], "the workers to end")
    assert daemon.path("a")["state"] == "resting"


def test_a_busy_http_port_is_reported(cleanup, tmp_path):
    port = bound(cleanup, socket.SOCK_STREAM).getsockname()[1]
    result = run(BUILD / "warmwired", "--listen", f"127.0.0.1:{port}", "--state-dir", tmp_path,
                 check=False, stdin=subprocess.DEVNULL)
    assert result.returncode == 1
    assert f"cannot listen on 127.0.0.1:{port}: Address already in use" in result.stderr


def test_the_daemon_links_no_accelerator_library():
    needed = run("readelf", "-d", BUILD / "warmwired").stdout
    assert "libmicrohttpd" in needed
    assert not any(name in needed for name in ("ibverbs", "rdmacm", "librte", "cuda"))
