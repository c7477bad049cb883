"""A real Prometheus."""
import re

import pytest

from harness import outputs
from harness.prometheus import dashboard_queries, query, start_prometheus
from harness.support import SOURCE, need_program, run, wait_for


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


@pytest.mark.quiet
def test_every_shipped_query_is_valid_and_finds_data(start, link, cleanup, tmp_path):
    need_program("prometheus")
    daemon = start(link.section("tcp", "tcp") + link.section("udp", "udp"))
    request = {"name": "n", "path": "udp", "duration": "300ms", "rate": "100M"}
    daemon.undisturbed(**request, baseline=daemon.undisturbed(**request)["id"], min_throughput="1T")
    for slower in (1, 1, 1, 1.2):
        daemon.store_output(outputs.nccl_runs(3, slower), name="nightly")
    link.rx.filter("meta l4proto udp ip dscp set 8", hook="prerouting")
    instance = f"127.0.0.1:{daemon.port}"
    prometheus = start_prometheus(cleanup, tmp_path, instance)

    def rules():
        return [rule for group in prometheus.get("/api/v1/rules")["data"]["groups"]
                for rule in group["rules"]]
    wait_for(lambda: all(rule["health"] == "ok" for rule in rules()), "every rule to be evaluated")
    records = {rule["name"] for rule in rules() if rule["type"] == "recording"}
    queries = [*dashboard_queries(instance), *records]
    reference = (SOURCE / "docs/reference.md").read_text()
    known = records | set(re.findall(r"`(warmwire_\w+)`", reference))
    for text in queries + [rule["query"] for rule in rules()]:
        assert set(re.findall(r"[\w:]*warmwire_[\w:]+", text.replace("_bucket", ""))) <= known

    # These need a NIC, a daemon without incidents, or a fabric (tests/fleet/test_fleet_page.py).
    elsewhere = re.compile("_fec_|_crc_|_module_|link_use|port:warmwire_faulty|warmwire_inferred|"
                           "warmwire_fault_|fault:|_accused|_link_suspect|_route_changes")
    wanting = {text for text in queries if not query(prometheus, text)
               and not elsewhere.search(text)}
    for text in wanting:
        wait_for(lambda: query(prometheus, text), text, pause=0.5)

    def summaries(name):
        return {re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d \+0000 UTC", "TIME",
                       alert["annotations"]["summary"])
                for alert in prometheus.get("/api/v1/alerts")["data"]["alerts"]
                if alert["labels"]["alertname"] == name}
    # A regression against a given baseline does not stand, and so has no incident.
    assert {each["path"] for each in daemon.get("/api/v1/regressions")["regressions"]} == {
        "nightly"}
    since = "The path's first regression was at TIME."
    assert summaries("WarmwireSweepRegressed") == {
        f"{instance}: udp (va to vb) has regressed in 1 of the cells of n.",
        f"{instance}: nightly has regressed in 6 of the cells of nightly. {since}"}
    assert wait_for(lambda: summaries("WarmwireRemarked"), "the alert") == {
        f"{instance}: udp (va to vb): DSCP 8 on arrival instead of 0 since TIME, last seen TIME; "
        "blame: unknown."}


def test_dashboards_suit_any_job_and_interval_and_tell_peers_apart():
    for text in dashboard_queries("h"):
        assert "job=" not in text and "[1m]" not in text
    for file in (SOURCE / "etc/grafana/dashboards").iterdir():
        for labels in re.findall(r'by \(([^)]*)\)|"(?:legend|text)Format": "(.*)"',
                                 file.read_text()):
            words = re.findall(r"\w+", labels[0]) + re.findall(r"{{(\w+)}}", labels[1])
            assert "peer" in words or "path" not in words, labels


def test_promtool_is_silent(start):
    need_program("promtool")
    daemon = start("[path a]\ntransport = tcp\nverify = yes\n")
    daemon.wait_metric("cpu_busy_ratio", 1e-9, cpu=daemon.path("a")["tx"]["cpus"][0])
    result = run("promtool", "check", "metrics",
                 input=daemon.request("GET", "/metrics").body.decode())
    assert result.stdout + result.stderr == ""
