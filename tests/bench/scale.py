"""How time and memory grow with paths, with cells, and with a crowd of clients."""
import concurrent.futures
import statistics
import time
from collections import namedtuple
from functools import partial

from harness.bench import (RELEASE, alternate, build_release, cpu_share, describe, print_contest,
                           scrape_seconds, timed)
from harness.crowd import Crowd, limits, many_paths
from harness.daemon import Daemon, section
from harness.support import BUILD, peak_bytes, pss_bytes, usable_cpus, wait_for

TRIAL = 0.01


def total(metrics, name):
    return sum(value for _, value in metrics.find(name))


Cost = namedtuple("Cost", "start share memory scrape")


def cost_of_paths(directory, build, count, _):
    began = time.monotonic()
    with Daemon(directory, many_paths(count, rate="100kbit"), build=build) as daemon:
        daemon.wait_ready()
        started, pids = time.monotonic() - began, daemon.family()
        time.sleep(2)
        share = cpu_share(pids, 3)
        memory = sum(map(pss_bytes, pids))
        scrape = statistics.median(time.sleep(0.05) or scrape_seconds(daemon) for _ in range(11))
        metrics = daemon.metrics()
        assert not total(metrics, "path_restarts_total")
        assert not total(metrics, "path_lost_messages_total")
        return Cost(started, share, memory, scrape)


def paths(directory, arguments):
    if not (release := build_release(directory)):
        return
    few, ours, many, old_few, old = alternate(
        [partial(cost_of_paths, directory, build, count) for build, count in
         ((BUILD, 20), (BUILD, 200), (BUILD, 1024), (release, 20), (release, 200))],
        None, arguments.rounds)

    def column(name, *series):
        return [[getattr(cost, name) for cost in costs] for costs in series]

    def for_each_path(fewer, more):
        return [(b.memory - a.memory) / 180 for a, b in zip(fewer, more)]
    print(f"UDP paths at 100 kbit/s\n\n"
          f"| 200 paths | Warmwire | {RELEASE} | Ratio |\n|---|---|---|---|")
    print_contest("percent of a core", column("share", ours, old), 0.01)
    print_contest("MB (PSS)", column("memory", ours, old), 1e6)
    print_contest("MB for each beyond 20",
                  [for_each_path(few, ours), for_each_path(old_few, old)], 1e6)
    print("\n| | 1,024 paths | 200 paths | Ratio |\n|---|---|---|---|")
    for title, name, unit in (("seconds until all are warm", "start", 1),
                              ("a scrape, ms", "scrape", 1e-3),
                              ("percent of a core", "share", 0.01), ("MB (PSS)", "memory", 1e6)):
        print_contest(title, column(name, many, ours), unit)


def cells(directory, arguments):
    print("Sweeps with a trial of 10 ms for each cell\n\n| Cells | Seconds | Of those, beyond the "
          "trials, ms a trial | The daemon's peak, MB | Reading the result, s |\n"
          "|---|---|---|---|---|")
    cpus = usable_cpus()[-2:]
    for count in (1000, 10000):
        with Daemon(directory, section("a", "udp", tx_cpus=cpus[0], rx_cpus=cpus[1])) as daemon:
            daemon.wait_ready()
            began = time.monotonic()
            route = "/api/v1/sweeps/" + daemon.submit(
                size=list(range(16, 16 + count)), rate="200M", duration=TRIAL, warmup=0, repeats=1)
            wait_for(lambda: daemon.get(f"{route}?cells=no&wait=60")["state"] == "done",
                     "the sweep", patience=3600)
            seconds = time.monotonic() - began
            reading = timed(lambda: daemon.request("GET", route))
            trials = sum(1 + ("discarded" in trial) for cell in daemon.get(route)["cells"]
                         for trial in cell["trials"] + cell.get("reruns", []))
            print(f"| {count:,} | {seconds:.1f} | {1e3 * (seconds / trials - TRIAL):.1f} "
                  f"| {peak_bytes(daemon.pid) / 1e6:.0f} | {reading:.2f} |", flush=True)


def press_limits(daemon):
    """Returns the slowest refusal. The pause keeps what is accepted from resting the paths."""
    slowest = 0
    for _, route, at_limit, past_limit, _ in limits("t"):
        daemon.request("POST", route, at_limit)
        slowest = max(slowest, timed(lambda: daemon.request("POST", route, past_limit)))
    return slowest


def crowd(directory, arguments):
    config = section("t", "tcp", rate="100M") + section("u", "udp", rate="100M")
    with Daemon(directory, config) as daemon, Crowd(daemon, 2000) as clients, \
            concurrent.futures.ThreadPoolExecutor() as pool:
        daemon.wait_ready()
        daemon.pause(keep_warm=True)
        before, scrapes = daemon.metrics(), []
        pressing = pool.submit(lambda: max(press_limits(daemon) for _ in range(3)))
        while concurrent.futures.wait([pressing], 0.1).not_done:
            clients.replace_closed()
            clients.dribble()
            scrapes.append(scrape_seconds(daemon))
        after = daemon.metrics()

        def rise(name):
            return total(after, name) - total(before, name)
        print(f"With {clients.count_open():,} idle or dribbling connections, and requests at and "
              "past each limit\n\n| | |\n|---|---|\n"
              f"| a scrape, ms | {describe(scrapes, 1e-3)} |\n"
              f"| the slowest refusal, ms | {1e3 * pressing.result():.0f} |\n"
              "| warm traffic received, of its target; messages lost "
              f"| {rise('path_received_bytes_total') / rise('path_target_bytes_total'):.1%}; "
              f"{rise('path_lost_messages_total'):.0f} |\n"
              f"| the daemon's peak, MB | {peak_bytes(daemon.pid) / 1e6:.0f} |")
