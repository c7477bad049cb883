"""What the watch costs: CPU time and memory beside the last release without it, and the store."""
import contextlib
import time
from pathlib import Path

from harness.bench import RELEASE, build_release, describe, describe_ratio, paired_ratios, timed
from harness.crowd import many_paths
from harness.daemon import IDLE, Daemon
from harness.support import BUILD, cpu_seconds, pss_bytes, run

PATHS = 200

# Of saves, so that each round has one.
PERIOD = 30

# Memory is full once it has that many seconds.
RECENT = 11 * 60


def fill(state, paths, hours):
    """Returns the store's size, and the bytes that a day takes to write, both for each path."""
    written = int(run(BUILD / "fill-series", state, paths, hours, timeout=3600).stdout)
    return (state / "warmwire.db").stat().st_size / paths, 24 * written / paths


def time_answers(directory, state, title, ages, rounds):
    with Daemon(directory, IDLE, state=state) as daemon:
        for age in ages:
            route = f"/api/v1/series?path=p0&since={age}"
            series = daemon.get(route)
            times = [timed(lambda: daemon.request("GET", route)) for _ in range(rounds)]
            steps = sum(value is not None for value in series["measures"]["loss_ratio"])
            print(f"| `since={age}` {title}: {steps:,} steps of {series['step_seconds']} s, ms "
                  f"| {describe(times, 1e-3)} |", flush=True)


def in_the_store(directory, arguments):
    one, many = Path(directory, "one-path"), Path(directory, "many-paths")
    print("Paths with every measure, on a simulated clock\n\n| | |\n|---|---|")
    size, written = fill(one, 1, 100 * 24)
    print(f"| the file after 100 days of one path, with six incidents a day, MB "
          f"| {size / 1e6:.2f} |\n| written in a day for it, MB | {written / 1e6:.0f} |")
    time_answers(directory, one, "of that path", ("1h", "1d", "90d"), arguments.rounds)
    size, written = fill(many, PATHS, 26)
    print(f"| the file after 26 hours of {PATHS} paths, MB for each | {size / 1e6:.2f} |\n"
          f"| written in a day for each, MB | {written / 1e6:.0f} |")
    time_answers(directory, many, "of one of those", ("1h", "1d"), arguments.rounds)


def cost_of_the_watch(directory, arguments):
    if not (before := build_release(directory)):
        return
    with contextlib.ExitStack() as stack:
        daemons = [stack.enter_context(Daemon(directory, many_paths(PATHS, rate="100kbit"),
                                              build=build)) for build in (BUILD, before)]
        for daemon in daemons:
            daemon.wait_ready()
        time.sleep(5)
        groups = [[daemon.pid] for daemon in daemons] + [daemon.family() for daemon in daemons]
        readings = []
        for _ in range(arguments.rounds + 1):
            time.sleep(PERIOD if readings else 0)
            readings.append([sum(map(cpu_seconds, pids)) for pids in groups])
        shares = [[(new - old) / PERIOD for old, new in zip(column, column[1:])]
                  for column in zip(*readings)]
        print(f"{PATHS} UDP paths at 100 kbit/s, with both daemons running at once\n\n"
              f"| | Warmwire | {RELEASE} | Ratio |\n|---|---|---|---|")
        for title, (new, old) in (("the daemon", shares[:2]), ("with its workers", shares[2:])):
            print(f"| {title}, percent of a core | {describe(new, 0.01)} | {describe(old, 0.01)} "
                  f"| {describe_ratio(paired_ratios(new, old))} |", flush=True)
        time.sleep(max(RECENT - PERIOD * arguments.rounds, 0))
        new, old = (pss_bytes(daemon.pid) / 1e6 for daemon in daemons)
        print(f"| the daemon's memory (PSS) after {RECENT // 60} minutes, MB | {new:.1f} "
              f"| {old:.1f} | {new / old:.2f} |")
