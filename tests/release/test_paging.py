"""A real fault, a real Prometheus with the shipped rules and intervals, and a real clock."""
import re
import time
from datetime import datetime

import pytest

from harness.prometheus import start_prometheus
from harness.support import wait_for

SUMMARY = re.compile(
    r"On a: ([\d.]+)% of messages lost since (.*) UTC, last seen .*; blame: unknown")


def test_a_lasting_loss_pages_once_in_three_minutes_and_resolves(start, link, cleanup, tmp_path):
    link.cut_datagrams_apart()
    daemon = start(link.section("a", "udp"))
    prometheus = start_prometheus(cleanup, tmp_path, f"127.0.0.1:{daemon.port}", hurried=False)
    seen = set()

    def firing():
        alerts = [alert for alert in prometheus.get("/api/v1/alerts")["data"]["alerts"]
                  if alert["state"] == "firing"]
        seen.update((alert["labels"]["alertname"], alert["activeAt"]) for alert in alerts)
        return alerts

    def pages():
        return [alert for alert in firing() if alert["labels"]["severity"] == "page"]
    link.rx.filter("meta l4proto udp numgen random mod 100 == 0 drop", hook="prerouting")
    began = time.time()
    (page,) = wait_for(pages, "the page", patience=180, pause=0.5)
    paged = time.time()
    percent, since = SUMMARY.search(page["annotations"]["summary"]).groups()
    assert float(percent) == pytest.approx(1, rel=0.25)
    assert abs(datetime.strptime(since, "%Y-%m-%d %H:%M:%S %z").timestamp() - began) < 4

    while time.time() < paged + 45:
        assert len(pages()) == 1
        time.sleep(1)
    link.rx.filter("")
    ended = time.time()
    wait_for(lambda: not firing(), "the alerts to resolve", patience=100, pause=0.5)
    print(f"paged after {paged - began:.0f} s, and resolved after {time.time() - ended:.0f} s: "
          f"{page['annotations']['summary']}")
    assert sorted(name for name, _ in seen) == ["WarmwireLinkBad", "WarmwireLoss"]
