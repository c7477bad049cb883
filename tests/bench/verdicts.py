"""How often sweeps of a link that has not changed are called something other than ok."""
import os
from collections import Counter

from harness.daemon import Daemon
from harness.network import Link, Namespace

SWEEPS = 30


def count(directory, config, title):
    with Daemon(directory, config) as daemon:
        cells = [cell for _ in range(SWEEPS)
                 for cell in daemon.sweep(duration="1s", warmup="200ms", repeats=3)["cells"]]
    for transport in sorted({cell["transport"] for cell in cells}):
        own = Counter(cell["verdict"] for cell in cells if cell["transport"] == transport)
        print(f"| {title}, {transport} | {own.pop('ok', 0)} | {own.pop('regressed', 0)} "
              f"| {', '.join(f'{number} {name}' for name, number in sorted(own.items()))} |",
              flush=True)


def unchanged(directory, arguments):
    print(f"Verdicts of {SWEEPS} default sweeps in a row, from an empty store\n")
    print("| Link | `ok` | `regressed` | Others |\n|---|---|---|---|")
    count(directory, None, "loopback")
    if os.geteuid():
        print("The shaped link is left out: it needs root.")
        return
    with Namespace() as sender, Namespace() as receiver:
        link = Link(sender, receiver)
        link.shape("1gbit")
        count(directory, link.section("tcp", "tcp") + link.section("udp", "udp"), "tbf at 1 Gbit/s")
