"""libfabric against a shaper and real faults, with Debian's library and with conda-forge's 2.x."""
import os
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness.client import value
from harness.cluster import rail
from harness.cuda import MODULE, StandIn, assert_every_operand_was_used
from harness.libfabric import OPS, THRIFTY, all_arrives, need_libfabric, ofi, stand_in, wait_flowing
from harness.support import cpu_seconds, need, need_program, run, wait_for
from harness.sysfs import write

CONDA = Path.home() / ".cache/warmwire-libfabric"


@pytest.fixture(params=["debian", "conda"], autouse=True)
def library(request, monkeypatch, tmp_path):
    """Returns the start of its version. Only libfabric itself is taken from conda's prefix."""
    need_libfabric()
    if request.param == "debian":
        return ""
    if not (CONDA / "lib/libfabric.so.1").exists():
        need_program("micromamba")
        shutil.rmtree(CONDA, ignore_errors=True)
        run("micromamba", "create", "-qy", "-p", CONDA, "-c", "conda-forge", "libfabric>=2",
            timeout=900)
    (tmp_path / "lib").mkdir()
    for needed in CONDA.glob("lib/lib*.so.*"):
        if needed.name.startswith(("libfabric", "libibverbs", "librdmacm", "libefa")):
            (tmp_path / "lib" / needed.name).symlink_to(needed)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "lib"))
    return "2."


@pytest.mark.parametrize("provider", ["tcp", "shm", "cxi", "efa"])
def test_every_size_operation_and_way_of_waiting(start, library, provider):
    prefix = stand_in(provider=provider, device="x0") if provider in ("cxi", "efa") else ()
    daemon = start(ofi("a", provider=provider, warm="no"), prefix=prefix)
    sizes = [16, 64, 4097, "64K", "1M", *([] if prefix else ["5M"])]
    sweep = all_arrives(daemon, 6 * len(sizes), op=OPS, size=sizes, poll=["sleep", "spin"],
                        verify=True)
    assert sweep["host"]["libraries"]["libfabric"].startswith(library)
    all_arrives(daemon, 12, op=OPS, depth=[1, 3], batch=[1, 64], streams=3, size=1000)


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("provider", ["tcp", "shm"])
def test_a_warm_path_keeps_its_rate_answers_every_echo_and_sleeps(start, provider, op):
    daemon = start(ofi("a", provider=provider, op=op, size=1000, rate="2Mbit", verify="yes"))
    wait_for(lambda: daemon.path("a").get("throughput_bps") == pytest.approx(2e6, rel=0.03),
             "2 Mbit/s")
    workers = [daemon.path("a")[end]["pid"] for end in ("tx", "rx")]
    echoes, used = daemon.metrics()("path_rtt_seconds_count"), sum(map(cpu_seconds, workers))
    metrics = daemon.wait_metric("path_rtt_seconds_count", echoes + 8)
    assert sum(map(cpu_seconds, workers)) - used < 0.4, "of the two seconds or more"
    assert not metrics("path_unanswered_echoes_total") and not metrics("path_restarts_total")
    assert metrics("path_corrupt_messages_total") == 0


@pytest.mark.parametrize("op", OPS)
def test_behind_a_shaper_it_reads_the_goodput(start, link, op):
    link.tx.run(*"tc qdisc replace dev va root tbf rate 500mbit burst 512k latency 20ms".split())
    daemon = start(link.section("a", "ofi", warm="no", op=op, verify="yes", **THRIFTY))
    truth = 500e6 * 1448 / 1514

    # A host that stalls can only lower the figure, so a low one is measured again.
    def reaches_goodput():
        sweep = all_arrives(daemon, 1, duration="2s", warmup="300ms")
        measured = value(sweep["cells"][0], "throughput_bps")
        print(f"{op}: {measured / truth:.4f} of the truth")
        assert measured < truth * 1.03
        return measured > truth * 0.97
    wait_for(reaches_goodput, "the shaper's rate")


@pytest.mark.parametrize("provider", ["tcp", "shm"])
def test_a_library_without_cuda_stages_and_feeds_the_gpu(start, tmp_path, provider):
    need(MODULE.exists(), "a build with CUDA")
    daemon = start(ofi("a", provider=provider, warm="no"), prefix=StandIn(tmp_path).prefix)
    for cell in all_arrives(daemon, 3, op=OPS, tx_memory="gpu", rx_memory="gpu", workload="gemm",
                            gemm_dim=32, size=4099, rate="20Mbit", verify=True)["cells"]:
        assert cell["resolved"]["tx_memory"] == cell["resolved"]["rx_memory"] == "staged"
        assert_every_operand_was_used(cell)


@pytest.mark.parametrize("address", ["fd77::2", "fe80::2%vb"])
def test_over_ipv6(start, link, address):
    daemon = start(link.section("a", "ofi", warm="no", rx_address=address, tx_device="va"))
    all_arrives(daemon, 1, rate="10Mbit", verify=True)


def test_a_receiver_that_cannot_be_reached_is_given_up_and_tried_again(start, link):
    link.rx.filter("meta l4proto tcp drop")
    daemon = start(link.section("a", "ofi", **THRIFTY), ready=False)
    assert "does not answer over tcp" in daemon.wait_state("a", "failed")["error"]
    link.rx.filter(None)
    wait_flowing(daemon, "a")


def test_a_host_that_stands_still_in_a_drain_fails_no_trial_and_misses_no_message(start, link):
    """The trial sends 375 kB in its time, and 2 MiB more are on their way at its end."""
    link.tx.run(*"tc qdisc replace dev va root tbf rate 10mbit burst 16k latency 200ms".split())
    daemon = start(link.section("a", "ofi", warm="no", op="write", **THRIFTY))
    running = daemon.submit(duration="300ms", warmup=0, repeats=1, size="64K", depth=32)
    wait_for(lambda: link.received_bytes() > 800000, "the drain", pause=0.01)
    family = [daemon.pid, *daemon.workers()]
    for pid in family:
        os.kill(pid, signal.SIGSTOP)
    time.sleep(5)
    for pid in family:
        os.kill(pid, signal.SIGCONT)
        time.sleep(0.1)
    (cell,) = daemon.result(running)["cells"]
    assert "error" not in cell, cell["error"]
    assert cell["trials"][0]["received_messages"] == cell["trials"][0]["sent_messages"]


def test_a_warm_path_has_the_retransmits_of_a_port_that_counts_them(start, tmp_path):
    port = tmp_path / "sys/class/infiniband/efa0/ports/1"
    write(port, {"state": "4: ACTIVE", "rate": "100 Gb/sec (4X EDR)", "link_layer": "Unknown",
                 "hw_counters/retrans_pkts": 0})
    daemon = start(f"[daemon]\nsysfs_root = {tmp_path}/sys\n"
                   + ofi("a", tx_device="efa0", rx_device="efa0"),
                   prefix=stand_in(provider="efa", device="efa0"))
    wait_for(lambda: daemon.metrics()("path_retransmits_total") == 0, "the port to be read")
    write(port, {"hw_counters/retrans_pkts": 7})
    assert daemon.wait_metric("path_retransmits_total", 7)("path_retransmits_total") == 7


def test_a_link_that_goes_down_and_a_killed_peer_recover(cluster):
    hosts = cluster(2)
    paths = "".join(rail(0, "ofi", name=op, op=op, verify="yes") for op in OPS)
    first, second = hosts.start(paths)
    hosts.hosts[1].plug("rail0", "down")
    for op in OPS:
        first.wait_state(op, "stalled", "failed")
    wait_for(lambda: "failed: rx at node2: rail0 has no link" in first.log()
             and " s: rail0 has no link" in second.log(), "the cause")
    hosts.hosts[1].plug("rail0", "up")
    for op in OPS:
        wait_flowing(first, op)
    second.stop(signal.SIGKILL)
    for op in OPS:
        first.wait_state(op, "stalled", "failed")
    hosts.hosts[1].start(hosts.config(paths))
    for op in OPS:
        assert wait_flowing(first, op)("path_corrupt_messages_total", path=op) == 0


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_shm_between_two_daemons_of_one_host_recovers_and_leaves_no_file(cluster, number):
    first, second = cluster(2).start(ofi("a", provider="shm", peer="next:1", verify="yes"))
    victim = first.path("a")["rx"]["pid"]
    assert victim in second.workers()
    os.kill(victim, number)
    first.wait_metric("path_restarts_total", 1, path="a")
    assert wait_flowing(first, "a")("path_corrupt_messages_total", path="a") == 0
    assert not list(Path("/dev/shm").glob(f"warmwire-ofi-{victim}-*"))
