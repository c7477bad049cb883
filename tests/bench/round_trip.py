"""The median round trip between two spinning threads, beside sockperf's."""
import re
import shutil
import subprocess
from functools import partial

from harness.bench import alternate, print_contest
from harness.client import value
from harness.daemon import Daemon, section
from harness.support import Process, free_port, run, usable_cpus

SIZE = 64

# The most that Warmwire times in a second, unless it is a ping-pong.
ECHOES = 1000


def warmwire(daemon, seconds, settings, transport):
    cell = daemon.cell(path=transport, size=SIZE, poll="spin", duration=seconds, warmup="400ms",
                       **settings)
    return value(cell, "rtt_p50_seconds")


def sockperf(cpus, seconds, rate, transport):
    shared = ["-i", "127.0.0.1", "-p", free_port(), "--nonblocked",
              *(["--tcp"] if transport == "tcp" else [])]
    with Process("taskset", "-c", cpus[1], "stdbuf", "-oL", "sockperf", "server", *shared,
                 stdout=subprocess.PIPE, text=True) as server:
        next(line for line in server.stdout if "to block on socket" in line)
        report = run("taskset", "-c", cpus[0], "sockperf", "ping-pong", *shared, "--full-rtt",
                     "-m", SIZE, "-t", seconds, f"--mps={rate}").stdout
    return float(re.search(r"percentile 50.000 =\s*([\d.]+)", report)[1]) / 1e6


def compare(directory, arguments):
    if not shutil.which("sockperf"):
        print("Round trips are left out: they need sockperf.")
        return
    cpus, seconds = usable_cpus()[-2:], arguments.seconds
    print(f"Median round trip of {SIZE} B, spinning, in us: {arguments.rounds} runs\n\n"
          "| | Warmwire | sockperf | Ratio |\n|---|---|---|---|")
    config = "".join(section(name, name, warm="no", tx_cpus=cpus[0], rx_cpus=cpus[1])
                     for name in ("tcp", "udp"))
    with Daemon(directory, config) as daemon:
        for title, settings, rate in (
                ("back to back", {"ping_pong": True}, "max"),
                (f"{ECHOES:,} a second", {"rate": 8 * SIZE * ECHOES}, ECHOES)):
            contenders = [partial(warmwire, daemon, seconds, settings),
                          partial(sockperf, cpus, seconds, rate)]
            for transport in ("udp", "tcp"):
                times = alternate(contenders, transport, arguments.rounds)
                print_contest(f"{transport.upper()}, {title}", times, 1e-6)
