"""The daemon under a real CPU quota, and in a cpuset that changes."""
import os

import pytest

from harness.cgroups import UNIFIED, Cgroup
from harness.daemon import section
from harness.support import Process, need_two_cpus, wait_for

# As a container: it sees its own cgroup at the top, and nothing above.
CONTAINED = ("unshare", "--cgroup", "--mount", "sh", "-ec", (
    'umount /sys/fs/cgroup; mount -t cgroup2 c /sys/fs/cgroup; exec "$@"' if UNIFIED else
    'cpu=$(realpath /sys/fs/cgroup/cpu); umount $cpu; mount -t cgroup -o ${cpu##*/} c $cpu; '
    'exec "$@"'), "sh")


@pytest.fixture
def cgroup(cleanup):
    group = cleanup.enter_context(Cgroup())
    group.take_precedence()
    return group


def pinned():
    first, second = need_two_cpus()
    return section("a", "udp", tx_cpus=first, rx_cpus=second, warm="no")


def stopped_share(cell):
    """Of both ends together, in CPUs."""
    notes = cell["trials"][0]["notes"]
    return sum(int(note.split(" for ")[1].split("%")[0]) for note in notes if "quota" in note) / 100


def wait_uncontended(daemon, **request):
    """The host may have business of its own."""
    return wait_for(lambda: "contended" not in (cell := daemon.cell(duration="2s", **request))[
        "flags"] and cell, "a trial without contention")


@pytest.mark.parametrize("limited", ["its own", "its parent's", "a parent that it cannot see"])
def test_a_quota_is_named_and_measured(cgroup, cleanup, start, limited):
    own = cleanup.enter_context(Cgroup(cgroup))
    hidden = limited == "a parent that it cannot see"
    daemon = start(pinned(), prefix=(*own.prefix, *(CONTAINED if hidden else ())))
    assert "cpu_throttled" not in daemon.cell()["flags"]
    (own if limited == "its own" else cgroup).limit(0.5)
    if hidden:
        own.limit(0.5)
    cell = wait_uncontended(daemon)
    assert "cpu_throttled" in cell["flags"] and cell["status"] == "suspect"
    assert "A CPU quota of 0.5 CPUs stopped" in cell["causes"]["cpu_throttled"][0]
    # Two threads spin, and half a CPU is granted.
    assert stopped_share(cell) == pytest.approx(1.5, abs=0.15), cell["notes"]
    assert cell["verdict"] == "not_judged"


def test_a_quota_that_is_not_reached_is_not_named_and_hides_no_rival(cgroup, start):
    cgroup.limit(3)
    daemon = start(pinned(), prefix=cgroup.prefix)
    assert "cpu_throttled" not in daemon.cell(duration="1s")["flags"]
    with Process(*cgroup.prefix, "taskset", "-c", need_two_cpus()[1], "sh", "-c",
                 "while :; do :; done") as rival:
        cell = daemon.cell(duration="1s")
    assert "cpu_throttled" not in cell["flags"]
    assert any(f"(pid {rival.pid})" in note for note in cell["causes"]["contended"])


def wait_on(daemon, *cpus):
    """By the kernel's account of the threads."""
    def placed():
        path = daemon.path("a")
        try:
            found = [os.sched_getaffinity(thread["tid"]) for end in ("tx", "rx")
                     for thread in path[end].get("threads", [])]
        except ProcessLookupError:
            return False
        return (path["state"] == "warm" and set().union(*found) == {*cpus}
                and {*path["tx"]["cpus"], *path["rx"]["cpus"]} == {*cpus})
    wait_for(placed, f"the path to run on {cpus}")


@pytest.mark.parametrize("first", [0, 1])
def test_threads_follow_a_cpuset_that_moves_grows_and_shrinks(cgroup, start, first):
    cpus = need_two_cpus()
    cgroup.confine(cpus[first])
    daemon = start(section("a", "udp", rate="100k"), prefix=cgroup.prefix)
    wait_on(daemon, cpus[first])
    cgroup.confine(cpus[1 - first])
    wait_on(daemon, cpus[1 - first])
    cgroup.confine(*cpus)
    assert sorted(thread["cpu"] for thread in daemon.cell(rate="100k")["cpus"]) == cpus
    cgroup.confine(cpus[first])
    wait_on(daemon, cpus[first])


def test_a_listed_cpu_outside_the_cpuset_is_refused_by_name(cgroup, start):
    first, second = need_two_cpus()
    cgroup.confine(first)
    daemon = start(section("a", "udp", rx_cpus=second), prefix=cgroup.prefix, ready=False)
    path = daemon.wait_state("a", "failed")
    assert f"CPU {second} is outside the daemon's cpuset" in path["error"]
