"""What readers of a large report do to scrapes, and to the daemon's memory."""
import concurrent.futures
import time

from harness.bench import scrape_seconds
from harness.daemon import Daemon
from harness.large_sweep import CELLS, CONFIG, readers, store_large_sweep
from harness.support import peak_bytes

READERS = 6


def markdown(directory, arguments):
    state, route = store_large_sweep(directory)
    with Daemon(directory, CONFIG, state=state) as daemon:
        scrapes = [scrape_seconds(daemon)]
        before, began = peak_bytes(daemon.pid), time.monotonic()
        with readers(daemon, route, READERS) as replies:
            while concurrent.futures.wait(replies, 0.02).not_done:
                scrapes.append(scrape_seconds(daemon))
        assert all(reply.result().status == 200 for reply in replies)
        print(f"Beside {READERS} readers of the Markdown of {CELLS:,} cells\n\n| | |\n|---|---|\n"
              f"| the longest of {len(scrapes)} scrapes, ms | {1e3 * max(scrapes):.0f} |\n"
              f"| the daemon's growth, MB | {(peak_bytes(daemon.pid) - before) / 1e6:.0f} |\n"
              f"| until all have their report, s | {time.monotonic() - began:.1f} |")
