"""How long the largest imports take, in how much memory, and what a scrape meanwhile does."""
import concurrent.futures
import json
import statistics
import time
from functools import partial

from harness import outputs
from harness.bench import RELEASE, alternate, build_release, print_contest, scrape_seconds, timed
from harness.crowd import IMPORTS, table
from harness.daemon import Daemon
from harness.large_sweep import CELLS, copies_of_a_cell
from harness.support import BUILD, peak_bytes

MIB = 1 << 20
LIMIT = 64 * MIB
CHATTER = "[1,3]<stdout>:node1:4711:4790 [3] NCCL INFO Channel 07 : 3[901c0] -> 4[901d0] via P2P\n"


def fill(piece):
    return piece * (LIMIT // len(piece))


def iperf3_report():
    interval = json.dumps({"sum": {"start": 1.0, "end": 2.0, "bytes": 1 << 30}}, indent=8) + ","
    return ('{"start": {"version": "iperf 3.12", "test_start": {"blksize": 131072}}, "intervals": ['
            + fill(interval)[100 * len(interval):]
            + '{}], "end": {"sum_received": {"bits_per_second": 1e9}}}')


LOGS = {
    "NCCL's log around its tables": lambda: fill(CHATTER * 5000 + outputs.nccl()),
    "nothing but NCCL's tables": lambda: fill(outputs.nccl()),
    "nothing but OSU's": lambda: fill(outputs.osu_bw()),
    "iperf3's JSON": iperf3_report,
}


def import_once(directory, body):
    with Daemon(directory) as daemon, concurrent.futures.ThreadPoolExecutor() as pool:
        daemon.wait_ready()
        before, began, slowest = peak_bytes(daemon.pid), time.monotonic(), 0
        posting = pool.submit(daemon.request, "POST", "/api/v1/imports?name=n", body)
        while concurrent.futures.wait([posting], 0.02).not_done:
            slowest = max(slowest, scrape_seconds(daemon))
        assert posting.result().status == 201, posting.result().body
        return time.monotonic() - began, (peak_bytes(daemon.pid) - before) / MIB, 1e3 * slowest


def large(directory, arguments):
    print(f"Imports over HTTP, until the answer is read: medians of {arguments.rounds}\n\n"
          "| Log | MiB | Seconds | MiB of memory | Slowest scrape, ms |\n|---|---|---|---|---|")
    for title, make in LOGS.items():
        body = make().encode()
        rounds = [import_once(directory, body) for _ in range(arguments.rounds)]
        seconds, memory, scrape = map(statistics.median, zip(*rounds))
        print(f"| {title} | {len(body) / MIB:.1f} | {seconds:.2f} | {memory:.0f} | {scrape:.0f} |",
              flush=True)


def import_and_read(directory, build, body):
    with Daemon(directory, build=build) as daemon:
        daemon.wait_ready()
        seconds = timed(lambda: daemon.request("POST", f"{IMPORTS}?name=n", body))
        stored, = daemon.listed()
        assert stored["progress"]["total"] >= CELLS
        return seconds, timed(lambda: daemon.request("GET", f"/api/v1/sweeps/{stored['id']}"))


def beside_the_release(directory, arguments):
    if not (release := build_release(directory)):
        return
    contenders = [partial(import_and_read, directory, build) for build in (BUILD, release)]
    print(f"Seconds for {CELLS:,} cells\n\n"
          f"| Work | Warmwire | {RELEASE} | Ratio |\n|---|---|---|---|")
    for kind, body in (("OSU's table", table(CELLS)),
                       ("an exported sweep", json.dumps(copies_of_a_cell(directory, release)))):
        results = alternate(contenders, body.encode(), arguments.rounds)
        for step, name in enumerate(("importing", "reading")):
            print_contest(f"{name} {kind}", [[run[step] for run in runs] for runs in results], 1)
