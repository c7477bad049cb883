"""How long "warmwire fleet" takes: for 64 daemons with TLS, and for 1,000 hosts."""
import contextlib
import json
import os
import signal
import socket
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness.bench import timed
from harness.cluster import Cluster, rail
from harness.daemon import IDLE, Daemon
from harness.loopback_fleet import LoopbackFleet
from harness.network import Namespace
from harness.support import cpu_seconds, free_port

BETWEEN_ROUNDS = 3.5
ROUNDS = 3


def report(title, daemon):
    answers, seconds, used = [], [], cpu_seconds(daemon.pid)
    for _ in range(ROUNDS):
        time.sleep(BETWEEN_ROUNDS)
        seconds.append(timed(
            lambda: answers.append(daemon.cli("fleet", "--json", check=False).stdout)))
    used = (cpu_seconds(daemon.pid) - used) / ROUNDS
    states = Counter(host.get("reason", "up") for host in json.loads(answers[-1])["hosts"])
    print(f"| {title} | {', '.join(f'{count} {state}' for state, count in states.items())} "
          f"| {max(seconds):.2f} | {used:.2f} |", flush=True)


def in_namespaces(folder, cleanup):
    nodes = Cluster(folder, cleanup, 64).start(rail(0, "udp", rate="100kbit"))
    report("64 daemons with TLS", nodes[0])
    for node in nodes[5::8]:
        cleanup.callback(node.process.send_signal, signal.SIGCONT)
        node.process.send_signal(signal.SIGSTOP)
    report("some of them frozen", nodes[0])


def on_the_loopback(folder, cleanup):
    """In a namespace of its own, one daemon answers at the address of every other host."""
    fleet = LoopbackFleet(folder, cleanup)
    with Daemon(folder, IDLE, f"0.0.0.0:{fleet.port}"):
        daemon = cleanup.enter_context(
            Daemon(folder, fleet.config(1000, IDLE), f"127.0.0.1:{free_port()}"))
        report("1,000 hosts, without TLS", daemon)
    cleanup.enter_context(socket.create_server(("0.0.0.0", fleet.port), backlog=4096))
    report("all of them frozen", daemon)


def measure(directory, arguments):
    if os.geteuid():
        print("The fleet is left out: it needs root for namespaces.")
        return
    print(f"`warmwire fleet`, the slowest of {ROUNDS}\n\n| Fleet | Hosts | Seconds | CPU seconds |")
    print("|---|---|---|---|")
    with contextlib.ExitStack() as cleanup:
        in_namespaces(Path(tempfile.mkdtemp(dir=directory)), cleanup)
    with Namespace() as namespace, namespace.entered(), contextlib.ExitStack() as cleanup:
        on_the_loopback(Path(tempfile.mkdtemp(dir=directory)), cleanup)
