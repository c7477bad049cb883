"""How quick the daemon is with a large store, which is made of copies of one real sweep."""
import contextlib
import sqlite3
import statistics
import time

from harness.bench import timed
from harness.daemon import IDLE, Daemon
from harness.support import wait_for

SWEEPS = 100_000

COPY = f"""
    CREATE TEMP TABLE copies AS WITH RECURSIVE counter (copy) AS
        (SELECT 2 UNION ALL SELECT copy + 1 FROM counter WHERE copy < {SWEEPS})
        SELECT copy FROM counter;
    INSERT INTO sweeps SELECT copy, id || '-' || copy, name, state, pinned, saved,
        replace(heading, id, id || '-' || copy) FROM copies, sweeps WHERE number = 1;
    INSERT INTO details SELECT copy, body FROM copies, details WHERE sweep = 1;
    INSERT INTO trials SELECT copy, cell, rerun, record FROM copies, trials WHERE sweep = 1;
    INSERT INTO cells SELECT copy, position, series, time, verdict,
        json_set(sample, '$.values.throughput_bps',
                 1e8 + random() % 2000000 + copy / 5000 % 2 * 1e7),
        circumstances, outcome, identity FROM copies, cells WHERE sweep = 1;
"""


def time_one_start(directory, state, first):
    began = time.monotonic()
    with Daemon(directory, IDLE, state=state) as daemon:
        assert "error" not in daemon.status()["store"]
        times = {"start, until the status answers": time.monotonic() - began}
        for title, route in {
                "list of 1,000": "sweeps?limit=1000",
                "list of the oldest": f"sweeps?before={first}-40",
                "one sweep": f"sweeps/{first}-50000",
                "history of a cell, 1,000 points": "history?path=idle",
                "history of a cell, 20,000 points": "history?path=idle&limit=20000"}.items():
            times[title] = timed(lambda: daemon.get(f"/api/v1/{route}"))
    return times


def one_judged_sweep(directory):
    with Daemon(directory, IDLE) as daemon:
        sweep = daemon.sweep(name="n", rate="100M", duration="300ms", repeats=3)
    return "not_judged" not in sweep["verdicts"] and (daemon.state, sweep["id"])


def large(directory, arguments):
    state, first = wait_for(lambda: one_judged_sweep(directory), "an undisturbed sweep")
    file = state / "warmwire.db"
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.executescript(COPY)
    print(f"With {SWEEPS:,} sweeps of three trials stored, in {file.stat().st_size / 1e6:.0f} MB: "
          f"median (most) of {arguments.rounds} starts\n\n| Action | Seconds |\n|---|---|")
    rounds = [time_one_start(directory, state, first) for _ in range(arguments.rounds)]
    for title in rounds[0]:
        times = [each[title] for each in rounds]
        print(f"| {title} | {statistics.median(times):.3f} ({max(times):.3f}) |")
