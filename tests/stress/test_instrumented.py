"""A short run of each fuzzer, and the worker's threads under ThreadSanitizer."""
import os
import shutil

import pytest

import fuzz
from harness.crowd import many_paths
from harness.daemon import section
from harness.support import BUILD, need_program, run


def make(target):
    run("make", "-C", BUILD, f"-j{os.cpu_count()}", target, timeout=900)


@pytest.fixture(scope="module")
def fuzzer():
    need_program("clang")
    make("fuzzed/fuzzer")


@pytest.mark.parametrize("target", fuzz.SEEDS)
def test_a_parser_survives_fuzzing(fuzzer, tmp_path, target):
    # Compared values include addresses, which would make each run another.
    result = fuzz.fuzz(target, tmp_path, "-seed=1", "-use_cmp=0", "-runs=5000", "-max_total_time=5")
    status, ending = result.returncode, result.stdout[-6000:]
    assert status == 0 and "Done" in ending, ending


def test_threads_share_their_counters_without_a_race(start, tmp_path):
    make("raced/warmwire-socket")
    for program in ("warmwired", "warmwire-probe", "raced/warmwire-socket"):
        shutil.copy(BUILD / program, tmp_path)
    # TSan cannot cope with as many random bits in an address as newer kernels use.
    config = section("t", "tcp", streams=2, verify="yes") + section("u", "udp", streams=3)
    daemon = start(config, build=tmp_path, prefix=["setarch", "--addr-no-randomize"])
    with open(f"/proc/{daemon.workers()[0]}/maps") as maps:
        assert "libtsan" in maps.read()
    daemon.wait_metric("path_rtt_seconds_count", 12, path="u")
    sweep = daemon.sweep(rate=["10M", "max"], streams=2, poll=["spin", "sleep"])
    assert [cell for cell in sweep["cells"] if cell["status"] == "failed"] == []

    config += many_paths(6, rate="10k")
    daemon.reload(config)
    daemon.wait_ready()
    daemon.reload(config + section("s", "tcp", rate="1M", flows=4) + section("v", "udp", rate="1M"))
    daemon.wait_metric("path_rtt_seconds_count", 6, path="s")
    assert daemon.path("s")["tx"]["pid"] == daemon.wait_state("v", "warm")["rx"]["pid"]
    daemon.reload(config + section("v", "udp", rate="1M"))
    assert "ThreadSanitizer" not in daemon.log()
