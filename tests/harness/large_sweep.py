"""A stored sweep of as many cells as one may have, and readers of its Markdown."""
import concurrent.futures
import contextlib

from harness.crowd import IMPORTS
from harness.daemon import Daemon, section
from harness.support import BUILD

CELLS = 10_000
CONFIG = section("a", "udp", warm="no")


def copies_of_a_cell(directory, build=BUILD):
    """A sweep as it is exported, whose one real cell stands for every size."""
    with Daemon(directory, CONFIG, build=build) as daemon:
        sweep = daemon.sweep(size=64, rate="100M", duration="20ms", warmup=0, repeats=1)
    cell = sweep["cells"][0]
    sweep["cells"] = [{**cell, "cell": cell["cell"].replace("size=64", f"size={size}"),
                       "settings": {**cell["settings"], "size": size}}
                      for size in range(16, 16 + CELLS)]
    return sweep


def store_large_sweep(directory):
    """Returns the state directory, and the route of the report."""
    sweep = copies_of_a_cell(directory)
    with Daemon(directory, CONFIG) as daemon:
        reply = daemon.request("POST", IMPORTS, sweep)
        assert reply.status == 201, reply.body
    return daemon.state, f"/api/v1/sweeps/{reply.json()['id']}?format=markdown"


@contextlib.contextmanager
def readers(daemon, route, count):
    """Futures of the replies to that many requests at once."""
    with concurrent.futures.ThreadPoolExecutor(count) as pool:
        yield [pool.submit(daemon.request, "GET", route) for _ in range(count)]
