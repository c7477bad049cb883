"""Side-by-side runs, for a host too noisy to compare anything else."""
import contextlib
import math
import os
import shlex
import statistics
import subprocess
import time
from pathlib import Path

from harness.packages import build_commit
from harness.support import BUILD, SOURCE, Process, cpu_seconds, free_port, run

IPERF3 = os.environ.get("IPERF3", "iperf3")
RELEASE = "89a8047"


def build_release(directory):
    """With this build's options. Returns its folder, or None outside a checkout."""
    folder = Path(directory, RELEASE)
    if not (SOURCE / ".git").exists():
        print(f"This part is left out: it needs a checkout, to build {RELEASE}.")
        return None
    if not folder.exists():
        folder.mkdir()
        build_commit(RELEASE, folder, *shlex.split(run(BUILD / "config.status", "--config").stdout))
    return folder


def iperf3_flag(flag):
    """An iperf3 that can do as Warmwire does is told to."""
    return [flag] if flag in run(IPERF3, "--help").stdout else []


@contextlib.contextmanager
def iperf3_pair(cpus, *flags):
    """The server and the client, which sends and prints JSON."""
    port = free_port()
    with Process(IPERF3, "-s", "-1", "-B", "127.0.0.1", "-p", port, "-A", cpus[1], "--forceflush",
                 stdout=subprocess.PIPE, text=True) as server:
        next(line for line in server.stdout if "listening" in line)
        with Process(IPERF3, "-c", "127.0.0.1", "-p", port, "-A", cpus[0], "-J", *flags,
                     stdout=subprocess.PIPE) as client:
            yield server, client


def alternate(contenders, work, rounds):
    """Each goes first in turn, so that none always follows the same other."""
    results = [[] for _ in contenders]
    for number in range(rounds):
        for offset in range(len(contenders)):
            index = (number + offset) % len(contenders)
            results[index].append(contenders[index](work))
    return results


def describe(results, unit):
    scaled = [result / unit for result in results]
    return f"{statistics.median(scaled):.3g} ({min(scaled):.3g}-{max(scaled):.3g})"


def paired_ratios(ours, theirs):
    """Round by round, which cancels what the host does to both for a while."""
    return [own / other for own, other in zip(ours, theirs)]


def describe_ratio(ratios, digits=2):
    """The median, and a range that holds the true median with a chance of at least 90%."""
    ordered, count = sorted(ratios), len(ratios)
    outside = 0
    while 2 * sum(math.comb(count, k) for k in range(outside + 2)) <= 0.1 * 2 ** count:
        outside += 1
    return (f"{statistics.median(ordered):.{digits}f} "
            f"({ordered[outside]:.{digits}f}-{ordered[count - 1 - outside]:.{digits}f})")


def print_contest(title, results, unit):
    """A table's row: what each contender reached, then the first's ratio to each other."""
    ratios = (describe_ratio(paired_ratios(results[0], theirs)) for theirs in results[1:])
    print(f"| {title} | {' | '.join(describe(own, unit) for own in results)} "
          f"| {' | '.join(ratios)} |", flush=True)


def timed(action):
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def cpu_share(pids, seconds):
    """Of one core, for all of them together."""
    began, used = time.monotonic(), sum(map(cpu_seconds, pids))
    time.sleep(seconds)
    return (sum(map(cpu_seconds, pids)) - used) / (time.monotonic() - began)


def scrape_seconds(client):
    """On a new connection, until the last byte."""
    return timed(lambda: client.request("GET", "/metrics"))
