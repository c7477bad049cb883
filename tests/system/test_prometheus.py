"""A real Prometheus."""
import json
import re
import urllib.parse

from harness.client import Client
from harness.support import Process, need_program, run, wait_for


def start_prometheus(cleanup, directory, target):
    config, log = directory / "prometheus.yml", directory / "prometheus.log"
    config.write_text(json.dumps({"scrape_configs": [{
        "job_name": "warmwire", "scrape_interval": "1s",
        "static_configs": [{"targets": [target]}]}]}))
    cleanup.enter_context(Process(
        "prometheus", f"--config.file={config}", f"--storage.tsdb.path={directory / 'data'}",
        "--web.listen-address=127.0.0.1:0", stderr=cleanup.enter_context(log.open("w"))))
    wait_for(lambda: "Server is ready" in log.read_text(), "Prometheus")
    return Client(int(re.search(r'"Listening on" address=127.0.0.1:(\d+)', log.read_text())[1]))


def query(prometheus, expression):
    reply = prometheus.get("/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
    return {row["metric"].get("path"): float(row["value"][1]) for row in reply["data"]["result"]}


def test_promql_returns_the_configured_rate(start, cleanup, tmp_path):
    need_program("prometheus")
    daemon = start()
    prometheus = start_prometheus(cleanup, tmp_path, f"127.0.0.1:{daemon.port}")

    def all_near(expression, expected):
        found = query(prometheus, expression)
        return (set(found) == {"loop-tcp", "loop-udp"}
                and all(abs(value / expected - 1) < 0.02 for value in found.values()))
    wait_for(lambda: all_near("8 * rate(warmwire_path_received_bytes_total[5s])", 10e6),
             "10 Mbit/s", pause=0.5)
    assert all_near("8 * rate(warmwire_path_target_bytes_total[5s])", 10e6)
    medians = query(prometheus,
                    "histogram_quantile(0.5, rate(warmwire_path_rtt_seconds_bucket[5s]))")
    assert len(medians) == 2 and all(0 < median < 1 for median in medians.values())


def test_promtool_is_silent(start):
    need_program("promtool")
    daemon = start("[path a]\ntransport = tcp\nverify = yes\n")
    daemon.wait_metric("cpu_busy_ratio", 1e-9, cpu=daemon.path("a")["tx"]["cpus"][0])
    result = run("promtool", "check", "metrics",
                 input=daemon.request("GET", "/metrics").body.decode())
    assert result.stdout + result.stderr == ""
