"""A ring of daemons in namespaces, with TLS and tokens, under one Prometheus."""
import contextlib
import json
import os
import tempfile
import time
from collections import Counter
from pathlib import Path

from harness.cluster import Cluster, rail
from harness.prometheus import scrape_cluster
from harness.support import cpu_seconds, pss_bytes, wait_for

HOSTS = 64
SECONDS = 60


def admin_bytes(host):
    counts = json.loads(host.namespace.ip("-j -s link show admin"))[0]["stats64"]
    return counts["rx"]["bytes"] + counts["tx"]["bytes"]


def measure(cluster):
    nodes = cluster.start(rail(0, "udp", rate="100kbit"))
    rows = scrape_cluster(cluster)

    def ask(expression):
        return next((float(row["value"][1]) for row in rows(expression)), 0)
    wait_for(lambda: ask("sum(warmwire_path_up)") == HOSTS, "every path", patience=120, pause=2)
    pids = [pid for node in nodes for pid in node.family()]
    restarts = sum(node.path("rail0")["restarts"] for node in nodes)
    used, moved = sum(map(cpu_seconds, pids)), admin_bytes(cluster.hosts[9])
    time.sleep(SECONDS)
    used, moved = sum(map(cpu_seconds, pids)) - used, admin_bytes(cluster.hosts[9]) - moved
    rate = f"8 * rate(warmwire_path_received_bytes_total[{SECONDS}s])"
    slowest, fastest = (ask(f"{extreme}({rate})") / 1e3 for extreme in ("min", "max"))
    alerts = Counter("{alertname} {alertstate}".format(**row["metric"]) for row in rows("ALERTS"))
    print(f"{HOSTS} daemons in a ring at 100 kbit/s, over {SECONDS} s\n\n| | |\n|---|---|")
    for title, figure in {
            "paths warm": ask('sum(warmwire_path_state{state="warm"})'),
            "slowest and fastest path, kbit/s": f"{slowest:.1f}, {fastest:.1f}",
            "messages lost": ask("sum(warmwire_path_lost_messages_total)"),
            "restarts": sum(node.path("rail0")["restarts"] for node in nodes) - restarts,
            "alerts pending or firing": ", ".join(f"{count} {kind}"
                                                  for kind, count in alerts.items()) or 0,
            "series a host": ask("max(scrape_samples_scraped)"),
            "of those, of its path": ask('count({instance="node9:9797", path="rail0", '
                                         'job="warmwire", __name__=~"warmwire_.*"})'),
            "median scrape, ms": f"{1e3 * ask('quantile(0.5, scrape_duration_seconds)'):.1f}",
            "CPU a host": f"{used / SECONDS / HOSTS:.2%}",
            "memory a host (PSS), MB": f"{sum(map(pss_bytes, pids)) / HOSTS / 1e6:.1f}",
            "management traffic a host, in and out, kbit/s": f"{8 * moved / SECONDS / 1e3:.0f}",
    }.items():
        print(f"| {title} | {figure} |")
    began = time.monotonic()
    nodes[0].cli("pairs", "--rounds", "1", "--rate", "1Mbit", "--tolerance", "90%", check=False)
    print(f"| one round of `pairs` at 1 Mbit/s, s | {time.monotonic() - began:.1f} |")


def hold(directory, arguments):
    if os.geteuid():
        print("The ring is left out: it needs root for namespaces.")
        return
    with contextlib.ExitStack() as cleanup:
        folder = Path(tempfile.mkdtemp(dir=directory))
        measure(Cluster(folder, cleanup, HOSTS))
