"""What readers of a large sweep do to scrapes, to the daemon's memory, and to a browser's tab."""
import concurrent.futures
import time

from harness.bench import scrape_seconds
from harness.browser import Browser
from harness.daemon import Daemon
from harness.large_sweep import CELLS, CONFIG, readers, store_large_sweep
from harness.support import peak_bytes, wait_for

READERS = 6
WATCH_TASKS = """window.longest = 0;
    new PerformanceObserver((tasks) => tasks.getEntries().forEach(({ duration }) => {
        longest = Math.max(longest, duration); })).observe({ type: "longtask" });"""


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


def in_the_page(directory, arguments):
    state, _ = store_large_sweep(directory)
    print(f"A sweep of {CELLS:,} cells in Chromium\n\n"
          "| | until shown, s | the tab's longest task, ms "
          "| the longest scrape, ms | the daemon's growth, MB |\n|---|---|---|---|---|")
    with Daemon(directory, CONFIG, state=state) as daemon, Browser(directory) as page:
        sweep, before = daemon.listed()[0]["id"], peak_bytes(daemon.pid)
        page.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument",
                                    {"source": WATCH_TASKS})
        for title, other in ("alone", ""), ("compared with itself", sweep):
            page.driver.get("about:blank")
            began, scrapes = time.monotonic(), []
            page.open(daemon, f"sweep?id={sweep}&compare={other}")
            wait_for(lambda: scrapes.append(scrape_seconds(daemon)) or page.text("#cells h2"),
                     "the cells", patience=300, pause=0.2)
            seconds = time.monotonic() - began
            page.wait_refreshes(2)
            print(f"| {title} | {seconds:.1f} | {page.script('longest'):.0f} | "
                  f"{1e3 * max(scrapes):.0f} | {(peak_bytes(daemon.pid) - before) / 1e6:.0f} |")
