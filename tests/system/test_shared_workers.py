"""Beyond a few workers, slow paths share one, and still fail and count each by itself."""
import os
import signal

import pytest

from harness.crowd import many_paths
from harness.daemon import section
from harness.support import cpu_seconds, is_alive, need_two_cpus, usable_cpus, wait_for

FEW = many_paths(8, rate="10k")
UDP, TCP = section("u", "udp", rate="1M", verify="yes"), section("t", "tcp", rate="1M", flows=4)


@pytest.fixture
def beyond_the_few(start):
    """Starts a daemon in which the paths given come after those that get workers of their own."""
    def start_daemon(config):
        daemon = start(FEW)
        daemon.reload(FEW + config)
        return daemon
    return start_daemon


def pids_of(daemon, *names):
    return {daemon.wait_state(name, "warm")[end]["pid"] for name in names for end in ("tx", "rx")}


def assert_undisturbed(daemon, *names):
    for name in names:
        received = daemon.path(name)["received_messages"]
        metrics = daemon.wait_metric("path_received_messages_total", received + 1, path=name)
        assert metrics("path_restarts_total", path=name) == 0
        assert metrics("path_lost_messages_total", path=name) == 0


def test_slow_paths_share_and_pinned_or_fast_ones_do_not(beyond_the_few):
    daemon = beyond_the_few(UDP + TCP + section("fast", "udp", rate="11M")
                            + section("pinned", "udp", rate="10k", tx_cpus=usable_cpus()[0]))
    (shared,) = pids_of(daemon, "u", "t")
    assert len(pids_of(daemon, "fast") - {shared}) == 2
    pinned = daemon.wait_state("pinned", "warm")
    assert pinned["tx"]["pid"] != pinned["rx"]["pid"] == shared
    assert len(daemon.workers()) == 16 + 3 + 1

    for name in "ut":
        daemon.wait_metric("path_rtt_seconds_count", 2, path=name)
        daemon.wait_metric("worker_cpu_seconds_total", 1e-6, path=name, end="rx")
        (thread,) = daemon.path(name)["tx"]["threads"]
        assert os.sched_getaffinity(thread["tid"]) == {thread["cpu"]}
    wait_for(lambda: os.sched_getaffinity(shared) == os.sched_getaffinity(pinned["tx"]["pid"]),
             "its main thread to keep to the CPUs of any worker's")
    assert_undisturbed(daemon, "u", "t")
    metrics = daemon.metrics()
    assert metrics("path_corrupt_messages_total", path="u") == 0
    assert sum(used for name in "ut" for _, used in
               metrics.find("worker_cpu_seconds_total", path=name)) <= cpu_seconds(shared)


def test_many_busy_paths_do_not_all_take_one_cpu(beyond_the_few):
    need_two_cpus()
    names = [f"busy{number}" for number in range(22)]
    daemon = beyond_the_few("".join(section(name, "udp", rate="10M", size=625) for name in names))
    assert len({daemon.wait_state(name, "warm")["tx"]["threads"][0]["cpu"] for name in names}) > 1


def test_loss_and_failure_stay_with_their_path(beyond_the_few, link):
    link.cut_datagrams_apart()
    link.rx.filter("udp dport 7700 udp length 1008 numgen inc mod 10 0 counter drop")
    daemon = beyond_the_few(link.section("lossy", "udp", rate="1M", rx_port=7700)
                            + link.section("reset", "tcp", rate="1M", rx_port=7701)
                            + link.section("sound", "udp", rate="1M"))
    pids = pids_of(daemon, "lossy", "reset", "sound")
    assert len(pids) == 2
    daemon.wait_metric("path_lost_messages_total", 5, path="lossy")
    assert daemon.metrics()("path_lost_messages_total", path="lossy") <= link.rx.filtered_packets()

    link.rx.filter("tcp dport 7701 reject with tcp reset")
    daemon.wait_metric("path_restarts_total", 2, path="reset")
    link.rx.filter(None)
    assert pids_of(daemon, "lossy", "reset", "sound") == pids
    assert_undisturbed(daemon, "sound")


@pytest.mark.parametrize("number, cause", [(signal.SIGKILL, "killed by signal 9"),
                                           (signal.SIGSTOP, "is stopped or hangs")])
def test_all_its_paths_come_back_after_a_shared_worker_fails(beyond_the_few, number, cause):
    daemon = beyond_the_few(UDP + TCP)
    (victim,) = pids_of(daemon, "u", "t")
    os.kill(victim, number)
    for name in "ut":
        daemon.wait_metric("path_restarts_total", 1, path=name)
        assert any(f"path {name}: failed: " in line and f"process {victim}" in line
                   and cause in line for line in daemon.log().splitlines())
    assert len(pids_of(daemon, "u", "t") - {victim}) == 1
    wait_for(lambda: not is_alive(victim), "the worker to be gone")
    assert_undisturbed(daemon, "p0")


def test_a_trial_has_workers_of_its_own_and_a_pause_leaves_none(beyond_the_few):
    daemon = beyond_the_few(UDP + TCP)
    (shared,) = pids_of(daemon, "u", "t")
    sweep = daemon.submit(path="u", rate="1M", duration="1h", repeats=1)
    wait_for(lambda: len({daemon.path("u")[end].get("pid") for end in ("tx", "rx")}
                         - {shared, None}) == 2, "the trial's workers")
    daemon.request("DELETE", f"/api/v1/sweeps/{sweep}")
    daemon.result(sweep)
    wait_for(lambda: pids_of(daemon, "u", "t") == {shared}, "the path to share again")
    assert_undisturbed(daemon, "u", "t")

    daemon.pause()
    assert not daemon.workers()


def test_a_sweep_of_shared_paths_takes_no_other_s_worker(beyond_the_few):
    daemon = beyond_the_few(UDP)
    daemon.reload(TCP + FEW + UDP)
    few = [f"p{number}" for number in range(8)]
    own = pids_of(daemon, *few)
    daemon.sweep(path=["u", "t"], rate="1M", duration="10ms", warmup=0)
    wait_for(lambda: len(pids_of(daemon, "u", "t")) == 1, "the paths to share again")
    assert pids_of(daemon, *few) == own


def test_ends_that_come_and_go_leave_nothing_behind(beyond_the_few):
    tcp = section("t", "tcp", rate="1M")
    daemon = beyond_the_few(UDP + tcp)
    (shared,) = pids_of(daemon, "u", "t")

    def held():
        return [len(os.listdir(f"/proc/{shared}/{what}")) for what in ("fd", "task")]
    before = held()
    for _ in range(3):
        daemon.reload(FEW + UDP)
        wait_for(lambda: held()[1] < before[1], "the path's threads to end")
        daemon.reload(FEW + UDP + tcp)
        assert pids_of(daemon, "t") == {shared}
    wait_for(lambda: all(now <= then for now, then in zip(held(), before)), f"at most {before}")
    assert_undisturbed(daemon, "u")
    daemon.reload(FEW)
    wait_for(lambda: not is_alive(shared), "the worker to end with its last path")


def test_a_shared_worker_that_cannot_start_says_why(beyond_the_few):
    daemon = beyond_the_few(section("a", "udp", tx_netns="wwtest-absent", rx_netns="wwtest-absent"))
    assert "no network namespace wwtest-absent" in daemon.wait_state("a", "failed")["error"]
