"""Warmwire beside dpdk-testpmd, txonly to rxonly over memif."""
import os
import re
import shutil
import statistics
import subprocess
from functools import partial
from pathlib import Path

from harness.bench import alternate, print_contest
from harness.client import value
from harness.daemon import Daemon, section
from harness.support import BUILD, Process, usable_cpus, wait_for

HEADERS = 42
SOCKET = f"warmwire-bench-{os.getpid()}"

# The ring of a memif for each frame: as it comes, and as Warmwire chooses it.
RINGS = ({64: "bsize=2048", 1500: "bsize=2048"}, {64: "bsize=128,rsize=12", 1500: "bsize=1600"})


def testpmd_end(cpu, role, ring, *options, **more):
    return Process("stdbuf", "-oL", "dpdk-testpmd", "--lcores", f"0@{cpu},1@{cpu}", "--no-pci",
                   "--no-huge", "-m", 256, "--no-shconf", "--no-telemetry", "--vdev",
                   f"net_memif0,role={role},socket={SOCKET},{ring}", "--",
                   "--total-num-mbufs", 16384, "--stats-period", 1, *options,
                   env={**os.environ, "RUNTIME_DIRECTORY": "/dev/null"},
                   stderr=subprocess.DEVNULL, **more)


def testpmd(cpus, seconds, rings, frame):
    """Its first second with traffic is not a whole one."""
    with testpmd_end(cpus[1], "server", rings[frame], "--forward-mode=rxonly",
                     stdout=subprocess.PIPE, text=True) as receiver:
        wait_for(lambda: SOCKET in Path("/proc/net/unix").read_text(), "testpmd's socket")
        rates = (int(match[1]) for line in receiver.stdout
                 if (match := re.search(r"Rx-pps:\s+(\d+)", line)))
        next(rates)
        with testpmd_end(cpus[0], "client", rings[frame], "--forward-mode=txonly",
                         f"--txpkts={frame}", stdout=subprocess.DEVNULL):
            next(filter(None, rates))
            return statistics.mean(next(rates) for _ in range(seconds))


def warmwire(daemon, seconds, frame):
    cell = daemon.cell(size=frame - HEADERS, duration=seconds, warmup="200ms")
    assert value(cell, "loss_ratio") == 0
    return value(cell, "messages_per_second")


def compare(directory, rounds, seconds):
    if not (BUILD / "warmwire-dpdk").exists() or not shutil.which("dpdk-testpmd"):
        print("DPDK is left out: it needs a build with DPDK, and dpdk-testpmd.")
        return
    cpus = usable_cpus()[-2:]
    print(f"DPDK over memif; Mpps received: median (least-most) of {rounds} runs of {seconds} s\n")
    print("| Frame | Warmwire | testpmd | testpmd, same ring | to testpmd | to that |")
    print("|---|---|---|---|---|---|")
    config = section("a", "dpdk", warm="no", tx_device="net_memif", rx_device="net_memif",
                     tx_cpus=cpus[0], rx_cpus=cpus[1])
    with Daemon(directory, config) as daemon:
        contenders = [partial(warmwire, daemon, seconds),
                      *(partial(testpmd, cpus, seconds, each) for each in RINGS)]
        for frame in (64, 1500):
            print_contest(f"{frame} B", alternate(contenders, frame, rounds), 1e6)
