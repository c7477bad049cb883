"""`pairs` in the lab, again and again. -s shows each run's outcome and seconds."""
import contextlib
import os

import pytest

from harness.acceptance import failed, losing, run_mesh, way
from harness.support import Process


@contextlib.contextmanager
def busy_loops():
    with contextlib.ExitStack() as loops:
        for _ in range(2 * os.cpu_count()):
            loops.enter_context(Process("sh", "-c", "while :; do :; done"))
        yield


def pairs(node, *options):
    result = run_mesh(node, "pairs", *options)
    print(f"\npairs {' '.join(options)}: {result['seconds']:.0f} s. {result['summary']}")
    return result


@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize("rate", ["20M", "max"])
def test_five_runs_beside_busy_loops_convict_nobody(fabric, rate, pinned):
    """Contention is only flagged for threads that are pinned."""
    lab = fabric(leaves=2, hosts=4)
    cpus = {"tx_cpus": None, "rx_cpus": None} if pinned else {}
    nodes = lab.start(lab.paths(warm="no", **cpus))
    with busy_loops():
        for _ in range(5):
            result = pairs(nodes[0], "--rate", rate, "--duration", "500ms")
            assert (result["faults"], result["unexplained"]) == ([], [])


@pytest.mark.punctual
def test_five_runs_each_find_the_lossy_cable_and_blame_no_host_for_the_spine(fabric):
    lab = fabric()
    nodes = lab.start(lab.paths(warm="no"))
    lab.lose("leaf1", "spine2", 0.02)
    for run in range(5):
        direction = ("out", "in")[run % 2]
        with losing(way(lab, "node5", direction), 0.01):
            result = pairs(nodes[0], "--rate", "20M")
        assert failed(result) == {("node5", "loss", direction)}
        assert {(pair["from"], pair["findings"][0]["blame"]) for pair in result["unexplained"]} == {
            ("node1", "fabric"), ("node2", "fabric")}


def test_lists_both_ways_at_once_and_few_rounds_still_name_the_host(fabric):
    lab = fabric(leaves=2, spines=2, hosts=4)
    nodes = lab.start(lab.paths(flows=16, warm="no"))
    way(lab, "node4", "out").lose(0.02)
    found = run_mesh(nodes[0], "pairs", "--rate", "10M,20M", "--direction", "both", "--rounds", "1")
    assert failed(found) == {("node4", "loss", "out")}, found["summary"]
    assert [fault["variant"] for fault in found["faults"]] == ["rate=10Mbit", "rate=20Mbit"]
    assert "rail0 (rate=20Mbit), in Mbit/s" in nodes[0].cli("show", found["id"], check=False).stdout
