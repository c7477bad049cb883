"""Warmwire beside iperf3 and socket-limit, on the same two cores, in alternating runs."""
import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import namedtuple
from pathlib import Path

import changes
import cost
import dpdk
import fast_path
import gpu
import imports
import ofi
import rdma_path
import reports
import ring
import round_trip
import scale
import series
import store
import survey
import verdicts
from harness.bench import (IPERF3, RELEASE, alternate, build_release, iperf3_flag, iperf3_pair,
                           print_contest)
from harness.client import value
from harness.daemon import Daemon, section
from harness.support import BUILD, SOURCE, run, usable_cpus

MIB = 1 << 20

Work = namedtuple("Work", "title transport size settings iperf_flags limit_mode")

UDP = ["-u", "-b", "0", *iperf3_flag("--gsro")]

WORKS = [
    Work("TCP 1 MiB", "tcp", MIB, {}, [], "plain"),
    Work("TCP 1 MiB, `copy = no`", "tcp", MIB, {"copy": False},
         ["-Z", *iperf3_flag("--skip-rx-copy")], "tuned"),
    Work("TCP 1000 B, `batch = 1`", "tcp", 1000, {"batch": 1}, [], "plain"),
    Work("TCP 1000 B", "tcp", 1000, {}, [], "plain"),
    Work("UDP 1000 B", "udp", 1000, {}, UDP, "tuned"),
    Work("UDP 64 B", "udp", 64, {}, UDP, "tuned"),
]


class Contest:
    """Each contender returns the payload bits per second that its receiver counted."""

    def __init__(self, daemon, cpus, seconds):
        self.daemon, self.cpus, self.seconds = daemon, cpus, seconds

    def warmwire(self, work):
        cell = self.daemon.cell(path=work.transport, size=work.size, duration=self.seconds,
                                warmup="200ms", **work.settings)
        return value(cell, "throughput_bps")

    def iperf3(self, work):
        with iperf3_pair(self.cpus, "-t", self.seconds, "-l", work.size,
                         *work.iperf_flags) as (_, client):
            report = json.load(client.stdout)
        return report["end"]["sum_received"]["bits_per_second"]

    def limit(self, work):
        return float(run(BUILD / "socket-limit", work.transport, work.size, self.seconds,
                         work.limit_mode, *self.cpus).stdout)


def compare(contest, work, rounds):
    rates = alternate([contest.warmwire, contest.iperf3, contest.limit], work, rounds)
    print_contest(work.title, rates, 1e9)


def idle_paths(cpus):
    return "".join(section(name, name, warm="no", tx_cpus=cpus[0], rx_cpus=cpus[1])
                   for name in ("tcp", "udp"))


def throughput(directory, arguments):
    cpus = usable_cpus()[-2:]
    print(f"{run(IPERF3, '--version').stdout.splitlines()[0]}; CPUs {cpus}; Gbit/s received: "
          f"median (least-most) of {arguments.rounds} runs of {arguments.seconds} s\n")
    print("| Work | Warmwire | iperf3 | socket-limit | to iperf3 | to socket-limit |")
    print("|---|---|---|---|---|---|")
    with Daemon(directory, idle_paths(cpus)) as daemon:
        for work in WORKS:
            if arguments.only in work.title:
                compare(Contest(daemon, cpus, arguments.seconds), work, arguments.rounds)


def beside_the_release(directory, arguments):
    if not (release := build_release(directory)):
        return
    cpus = usable_cpus()[-2:]
    print(f"Gbit/s received on one flow\n\n"
          f"| Work | Warmwire | {RELEASE} | Ratio |\n|---|---|---|---|")
    with Daemon(directory, idle_paths(cpus)) as new, \
            Daemon(directory, idle_paths(cpus), build=release) as old:
        contenders = [Contest(daemon, cpus, arguments.seconds).warmwire for daemon in (new, old)]
        for work in WORKS:
            print_contest(work.title, alternate(contenders, work, arguments.rounds), 1e9)


def rdma_in_a_guest(directory, arguments):
    if os.geteuid() or not (BUILD / "warmwire-rdma").exists():
        print("RDMA is left out: it needs root for a guest, and a build with rdma-core.")
        return
    subprocess.run([SOURCE / "tests/guest/guest-run", "env", f"WARMWIRE_BUILD={BUILD}",
                    f"PYTHONPATH={SOURCE / 'tests'}", sys.executable, "-B",
                    Path(__file__).resolve().with_name("rdma.py"), str(arguments.rounds),
                    str(arguments.seconds)], env={**os.environ, "GUEST_TIMEOUT": "3600"},
                   check=True)


PARTS = {
    "fast-path": fast_path.measure,
    "round-trip": round_trip.compare,
    "CPU": cost.of_a_gigabit,
    "flows": cost.of_flows,
    "release": beside_the_release,
    "rest": cost.at_rest,
    "paths": scale.paths,
    "cells": scale.cells,
    "crowd": scale.crowd,
    "reports": reports.markdown,
    "page": reports.in_the_page,
    "DPDK": lambda directory, given: dpdk.compare(directory, given.rounds, given.seconds),
    "GPU": lambda directory, given: gpu.compare(directory, given.rounds, given.seconds),
    "RDMA": rdma_in_a_guest,
    "instructions": rdma_path.count,
    "libfabric": ofi.compare,
    "changes": changes.score,
    "detectors": lambda directory, given: subprocess.run([BUILD / "detectors"], check=True),
    "fabrics": lambda directory, given: subprocess.run([BUILD / "fabrics"], check=True),
    "verdicts": verdicts.unchanged,
    "store": store.large,
    "expiry": store.expiry,
    "series": series.in_the_store,
    "watch": series.cost_of_the_watch,
    "imports": imports.large,
    "large-sweep": imports.beside_the_release,
    "ring": ring.hold,
    "fleet": survey.measure,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument("--only", default="",
                        help=f"one of {', '.join(PARTS)}; or the socket rows whose title has this")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        if arguments.only not in PARTS:
            throughput(directory, arguments)
        for name, part in PARTS.items():
            if arguments.only in ("", name):
                print(flush=True)
                part(directory, arguments)


if __name__ == "__main__":
    main()
