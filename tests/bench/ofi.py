"""libfabric beside its own benchmarks: the same library, provider and cores, in a namespace."""
import os
import shutil
import subprocess
from functools import partial

from harness.bench import alternate, print_contest
from harness.client import value
from harness.daemon import Daemon, section
from harness.network import Namespace
from harness.support import BUILD, Process, usable_cpus, wait_for

PROVIDERS = ("tcp", "shm")
SMALL, LARGE = 64, 1 << 20
PORT = 47592

# The tools take a count and no time. These are about a second's worth.
MESSAGES = {("tcp", SMALL): 100_000, ("tcp", LARGE): 2000,
            ("shm", SMALL): 1_000_000, ("shm", LARGE): 4000}


def seconds_for_each(namespace, cpus, seconds, tool, provider, size):
    """For a message in fi_rdm_tagged_bw, and for half a round trip in fi_pingpong."""
    options = (["-e", "rdm", "-m", "tagged", *(["-d", "lo"] * (provider == "tcp"))]
               if tool == "fi_pingpong" else ["-E"])
    command = [tool, "-p", provider, "-S", size, "-I", seconds * MESSAGES[provider, size], *options]
    with Process(*namespace.prefix, "taskset", "-c", cpus[1], *command, "-B", PORT,
                 stdout=subprocess.DEVNULL) as server:
        wait_for(lambda: namespace.run("ss", "-Htl").stdout, f"{tool} to listen")
        report = namespace.run("taskset", "-c", cpus[0], *command, "-P", PORT, "127.0.0.1").stdout
        server.wait()
    # MB/sec has more digits than usec/xfer, which follows it.
    return size / (float(report.split()[-3]) * 1e6)


def compare(directory, arguments):
    if os.geteuid() or not (BUILD / "warmwire-ofi").exists() or not shutil.which("fi_pingpong"):
        print("libfabric is left out: it needs root, a build with it, and fi_pingpong.")
        return
    cpus, seconds, rounds = usable_cpus()[-2:], arguments.seconds, arguments.rounds
    rival = "fi_rdm_tagged_bw" if shutil.which("fi_rdm_tagged_bw") else "fi_pingpong"
    with Namespace() as namespace, Daemon(directory, "".join(
            section(name, "ofi", provider=name, warm="no", poll="spin", tx_cpus=cpus[0],
                    rx_cpus=cpus[1], tx_netns=namespace.name, rx_netns=namespace.name)
            for name in PROVIDERS)) as daemon:
        theirs = partial(seconds_for_each, namespace, cpus, seconds)

        def ours(measure, provider, **keys):
            return value(daemon.cell(path=provider, duration=seconds, warmup="400ms", **keys),
                         measure)

        if rival == "fi_pingpong":
            print("fabtests is not installed, so the rival is fi_pingpong, which has one message "
                  "in flight.")
        print(f"libfabric, Gbit/s\n\n| Work | Warmwire | {rival} | Ratio |\n|---|---|---|---|")
        for work in MESSAGES:
            print_contest(f"{work[0]}, {work[1]} B", alternate(
                [lambda work: ours("throughput_bps", work[0], size=work[1]),
                 lambda work: 8 * work[1] / theirs(rival, *work)], work, rounds), 1e9)
        print(f"\nRound trip of {SMALL} B in us: Warmwire's median and fi_pingpong's mean, back "
              "to back\n\n"
              "| Provider | Warmwire | fi_pingpong | Ratio |\n|---|---|---|---|")
        for provider in PROVIDERS:
            print_contest(provider, alternate(
                [lambda name: ours("rtt_p50_seconds", name, size=SMALL, ping_pong=True),
                 lambda name: 2 * theirs("fi_pingpong", name, SMALL)], provider, rounds), 1e-6)
