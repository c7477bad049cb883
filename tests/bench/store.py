"""How quick the daemon is with a large store, which is made of copies of one real sweep."""
import contextlib
import signal
import sqlite3
import statistics
import time

from harness.bench import scrape_seconds, timed
from harness.daemon import IDLE, Daemon
from harness.large_sweep import CELLS, store_large_sweep
from harness.support import peak_bytes, wait_for

SWEEPS = 100_000
EXPIRING_BYTES = 500e6

COPY = """
    CREATE TEMP TABLE copies AS WITH RECURSIVE counter (copy) AS
        (SELECT {last} + 1 UNION ALL SELECT copy + 1 FROM counter WHERE copy < {sweeps})
        SELECT copy FROM counter;
    INSERT INTO sweeps SELECT copy, id || '-' || copy, name, state, pinned, saved,
        replace(heading, id, id || '-' || copy) FROM copies, sweeps WHERE number = {last};
    INSERT INTO details SELECT copy, body FROM copies, details WHERE sweep = {last};
    INSERT INTO trials SELECT copy, cell, rerun, record FROM copies CROSS JOIN trials
        WHERE sweep = {last};
    INSERT INTO cells SELECT copy, position, series, time, verdict,
        json_set(sample, '$.values.throughput_bps',
                 1e8 + random() % 2000000 + copy / 5000 % 2 * 1e7),
        circumstances, outcome, identity FROM copies CROSS JOIN cells WHERE sweep = {last};
"""


def count_sweeps(file):
    """Also those that expiry has begun to remove, which the API hides."""
    with contextlib.closing(sqlite3.connect(file)) as database:
        return database.execute("SELECT count(*) FROM sweeps").fetchone()[0]


def copy_last_sweep(file, sweeps):
    """Until there are that many."""
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.executescript(COPY.format(last=count_sweeps(file), sweeps=sweeps))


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
    copy_last_sweep(file, SWEEPS)
    print(f"With {SWEEPS:,} sweeps of three trials stored, in {file.stat().st_size / 1e6:.0f} MB: "
          f"median (most) of {arguments.rounds} starts\n\n| Action | Seconds |\n|---|---|")
    rounds = [time_one_start(directory, state, first) for _ in range(arguments.rounds)]
    for title in rounds[0]:
        times = [each[title] for each in rounds]
        print(f"| {title} | {statistics.median(times):.3f} ({max(times):.3f}) |")


def expiry(directory, arguments):
    state, _ = store_large_sweep(directory)
    file = state / "warmwire.db"
    while file.stat().st_size < EXPIRING_BYTES:
        copy_last_sweep(file, count_sweeps(file) + 1)
    print(f"Beside the expiry of sweeps of {CELLS:,} cells, "
          f"in {file.stat().st_size / 1e6:.0f} MB\n\n| | |\n|---|---|")
    with Daemon(directory, IDLE, state=state) as daemon:
        scrapes = [scrape_seconds(daemon)]
        before, began = peak_bytes(daemon.pid), time.monotonic()
        daemon.config_file.write_text("[daemon]\nretention = 1s\n" + IDLE)
        daemon.process.send_signal(signal.SIGHUP)
        wait_for(lambda: scrapes.append(scrape_seconds(daemon)) or not count_sweeps(file),
                 "the expiry", patience=600, pause=0.02)
        print(f"| the longest of {len(scrapes):,} scrapes, ms | {1e3 * max(scrapes):.0f} |\n"
              f"| the daemon's growth, MB | {(peak_bytes(daemon.pid) - before) / 1e6:.0f} |\n"
              f"| until all are gone, s | {time.monotonic() - began:.1f} |")
