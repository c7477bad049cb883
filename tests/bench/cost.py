"""What Warmwire costs its host, beside iperf3 and node_exporter."""
import itertools
import json
import shutil
import subprocess
import threading
import time
from functools import partial

from harness.bench import (RELEASE, alternate, build_release, cpu_share, describe, describe_ratio,
                           iperf3_flag, iperf3_pair, paired_ratios, print_contest, scrape_seconds)
from harness.client import Client
from harness.daemon import Daemon, section
from harness.support import BUILD, Process, free_port, pss_bytes, usable_cpus

NODE_EXPORTER = shutil.which("prometheus-node-exporter") or shutil.which("node_exporter")
SIZES = {"udp": 1000, "tcp": 65536}
SETTLING = 1
SCRAPES = 200


def warmwire(directory, cpus, seconds, transport):
    config = section("a", transport, rate="1Gbit", size=SIZES[transport], tx_cpus=cpus[0],
                     rx_cpus=cpus[1])
    with Daemon(directory, config) as daemon:
        daemon.wait_ready()
        pids = daemon.family()
        time.sleep(SETTLING)
        began, before = time.monotonic(), daemon.metrics()("path_received_bytes_total")
        share = cpu_share(pids, seconds)
        received = daemon.metrics()("path_received_bytes_total") - before
        return share, 8 * received / (time.monotonic() - began)


def iperf3(cpus, seconds, transport):
    flags = ["-b", "1G", "-l", SIZES[transport], "-t", SETTLING + seconds + 1]
    if transport == "udp":
        flags += ["-u", *iperf3_flag("--gsro")]
    with iperf3_pair(cpus, *flags) as (server, client):
        time.sleep(SETTLING)
        share = cpu_share([server.pid, client.pid], seconds)
        return share, json.load(client.stdout)["end"]["sum_received"]["bits_per_second"]


def of_a_gigabit(directory, arguments):
    cpus, seconds = usable_cpus()[-2:], arguments.seconds
    print(f"Percent of a core to hold 1 Gbit/s, all processes: {arguments.rounds} runs\n\n"
          "| Work | Warmwire | iperf3 | to iperf3 | Gbit/s that each received |\n"
          "|---|---|---|---|---|")
    contenders = [partial(warmwire, directory, cpus, seconds), partial(iperf3, cpus, seconds)]
    for transport, size in SIZES.items():
        (ours, our_rates), (theirs, their_rates) = (
            zip(*runs) for runs in alternate(contenders, transport, arguments.rounds))
        print(f"| {transport.upper()} {size} B | {describe(ours, 0.01)} | {describe(theirs, 0.01)} "
              f"| {describe_ratio(paired_ratios(ours, theirs))} "
              f"| {describe(our_rates, 1e9)}; {describe(their_rates, 1e9)} |", flush=True)


def with_flows(directory, cpus, seconds, flows, work):
    transport, rate = work
    with Daemon(directory, section("a", transport, rate=rate, flows=flows, tx_cpus=cpus[0],
                                   rx_cpus=cpus[1])) as daemon:
        daemon.wait_ready()
        time.sleep(SETTLING)
        return cpu_share(daemon.family(), seconds)


def of_flows(directory, arguments):
    print(f"Percent of a core, all processes: {arguments.rounds} runs\n\n"
          "| Work | 64 flows | 1 flow | ratio; the target is at most 1.5 |\n|---|---|---|---|")
    contenders = [partial(with_flows, directory, usable_cpus()[-2:], max(arguments.seconds, 3),
                          flows) for flows in (64, 1)]
    for work in itertools.product(SIZES, ("2Mbit", "1Gbit")):
        print_contest(f"{work[0].upper()} at {work[1]}/s",
                      alternate(contenders, work, arguments.rounds), 0.01)


def beside_node_exporter(daemon):
    other = Client(free_port())
    with Process(NODE_EXPORTER, f"--web.listen-address=127.0.0.1:{other.port}",
                 stderr=subprocess.PIPE, text=True) as exporter:
        next(line for line in exporter.stderr if "TLS is disabled" in line)
        threading.Thread(target=exporter.stderr.read, daemon=True).start()
        ours, theirs = alternate([lambda _: scrape_seconds(daemon),
                                  lambda _: scrape_seconds(other)], None, SCRAPES)
        memory = sum(map(pss_bytes, daemon.family())), pss_bytes(exporter.pid)
    print("| | Warmwire | node_exporter | ratio |\n|---|---|---|---|\n"
          f"| a scrape, ms | {describe(ours, 1e-3)} | {describe(theirs, 1e-3)} "
          f"| {describe_ratio(paired_ratios(ours, theirs), digits=3)} |\n"
          f"| memory (PSS), MB | {memory[0] / 1e6:.1f} | {memory[1] / 1e6:.1f} "
          f"| {memory[0] / memory[1]:.2f} |")


def share_at_rest(directory, build, seconds):
    with Daemon(directory, build=build) as daemon:
        daemon.wait_ready()
        time.sleep(SETTLING)
        return cpu_share(daemon.family(), seconds)


def at_rest(directory, arguments):
    if release := build_release(directory):
        print(f"Warm with the default config\n\n"
              f"| | Warmwire | {RELEASE} | Ratio |\n|---|---|---|---|")
        contenders = [partial(share_at_rest, directory, build) for build in (BUILD, release)]
        print_contest("percent of a core",
                      alternate(contenders, 4 * arguments.seconds, arguments.rounds), 0.01)
    with Daemon(directory) as daemon:
        daemon.wait_ready()
        if NODE_EXPORTER:
            beside_node_exporter(daemon)
        else:
            print("The scrape is left out: it needs node_exporter.")
