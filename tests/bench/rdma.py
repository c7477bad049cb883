"""rdma.py ROUNDS SECONDS [OP...]: beside perftest on Soft-RoCE. bench.py runs it in a guest."""
import re
import subprocess
import sys
import tempfile
from functools import partial

from harness.bench import alternate, print_contest
from harness.client import value
from harness.daemon import Daemon
from harness.roce import Roce, load_drivers
from harness.support import Process, run, wait_for

PORT = 18515


def warmwire(daemon, seconds, work):
    operation, size = work
    return value(daemon.cell(op=operation, size=size, duration=seconds, warmup="1s"),
                 "throughput_bps")


def perftest_once(seconds, work):
    """It leaves a second out at either end. Its control connection goes over loopback."""
    operation, size = work
    command = [f"ib_{operation}_bw", "-F", "-x", 1, "-p", PORT, "-s", size, "-D", seconds + 2, "-f",
               1]
    with Process("taskset", "-c", 1, *command, "-d", "rvb", stdout=subprocess.DEVNULL):
        wait_for(lambda: run("ss", "-Htl", f"sport = {PORT}").stdout, "perftest to listen")
        report = run("taskset", "-c", 0, *command, "-d", "rva", "127.0.0.1").stdout
    mebibytes = re.search(rf"(?m)^ {size}\s+\d+\s+\S+\s+(\S+)", report)[1]
    return float(mebibytes) * 8 * 2 ** 20


def perftest(seconds, work):
    """Now and then it reports no bandwidth at all, which is no result."""
    return wait_for(partial(perftest_once, seconds, work), "a result from perftest")


def main():
    rounds, seconds = map(int, sys.argv[1:3])
    operations = sys.argv[3:] or ("send", "write", "read")
    load_drivers()
    roce = Roce.on_veth()
    print("Soft-RoCE in an emulated guest; Mbit/s: "
          f"median (least-most) of {rounds} runs of {seconds} s\n")
    print("| Work | Warmwire | perftest | to perftest |\n|---|---|---|---|")
    # The guest has no third CPU for reading the ports between a trial's own readings.
    config = "[daemon]\nsample_interval = 1h\n" + roce.section("a", warm="no", tx_cpus=0, rx_cpus=1)
    with tempfile.TemporaryDirectory() as directory, Daemon(directory, config) as daemon:
        for work in [(operation, size) for operation in operations for size in (4096, 65536)]:
            contenders = [partial(warmwire, daemon, seconds), partial(perftest, seconds)]
            print_contest(f"{work[0]} {work[1] // 1024} KiB",
                          alternate(contenders, work, rounds), 1e6)


if __name__ == "__main__":
    main()
