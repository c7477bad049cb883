"""How time and memory grow with paths, with cells, and with a crowd of clients."""
import concurrent.futures
import time

from harness.bench import cpu_share, describe, scrape_seconds, timed
from harness.crowd import Crowd, limits, many_paths
from harness.daemon import Daemon, section
from harness.support import peak_bytes, pss_bytes, usable_cpus, wait_for

TRIAL = 0.01


def total(metrics, name):
    return sum(value for _, value in metrics.find(name))


def paths(directory, arguments):
    print("UDP paths at 100 kbit/s\n\n| Paths | Seconds until all are warm | Percent of a core "
          "| MB (PSS) | A scrape, ms | Restarts; messages lost |\n|---|---|---|---|---|---|")
    for count in (20, 200, 1024):
        began = time.monotonic()
        with Daemon(directory, many_paths(count, rate="100kbit")) as daemon:
            daemon.wait_ready()
            started, pids = time.monotonic() - began, daemon.family()
            time.sleep(3)
            share = cpu_share(pids, 10)
            scrapes = [time.sleep(0.1) or scrape_seconds(daemon) for _ in range(30)]
            metrics = daemon.metrics()
            print(f"| {count:,} | {started:.2f} | {100 * share:.1f} "
                  f"| {sum(map(pss_bytes, pids)) / 1e6:.0f} | {describe(scrapes, 1e-3)} "
                  f"| {total(metrics, 'path_restarts_total'):.0f}; "
                  f"{total(metrics, 'path_lost_messages_total'):.0f} |", flush=True)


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
