"""The shipped alerts, by promtool. Each case names all the alerts that fire, so no other may."""
import json
import re

import pytest
import yaml

from harness.support import SOURCE, need_program, run

ETC = SOURCE / "etc/prometheus"
MINUTES = 180


def steady(value):
    return f"{value}+0x{MINUTES}"


def rising(each_minute):
    return f"0+{each_minute}x{MINUTES}"


def name_of(metric, instance="h", **labels):
    pairs = ",".join(f'{key}="{value}"' for key, value in labels.items())
    prefix = "" if metric == "up" else "warmwire_"
    return f'{prefix}{metric}{{job="warmwire",instance="{instance}",{pairs}}}'


def path(name, tx, rx, transport="udp", state="warm", up=1, share=1.0, loss=0.0, **more):
    labels = {"path": name, "transport": transport, **more}
    kinds = ("path_port_rank", "path_peer_port_rank" if "peer" in more else "path_port_rank")
    sent = 6000 * (state == "warm")
    return {
        name_of("path_info", **labels, tx_device=tx, rx_device=rx): steady(1),
        **{name_of(kind, **labels, device=device): steady(ord(device) / 1000)
           for kind, device in zip(kinds, (tx, rx))},
        name_of("path_up", **labels): steady(up),
        **{name_of("path_state", **labels, state=each): steady(int(each == state))
           for each in ("warm", "resting", "paused", "peer_paused")},
        name_of("path_wire", **labels, verdict="not_crossed"): steady(0),
        name_of("path_target_bytes_total", **labels): rising(sent),
        name_of("path_received_bytes_total", **labels): rising(sent * share),
        name_of("path_sent_messages_total", **labels): rising(sent),
        name_of("path_lost_messages_total", **labels): rising(sent * loss)}


def port(metric, device, values):
    return {name_of(f"port_{metric}", device=device): values}


def cell(metric, values):
    return {name_of(f"sweep_{metric}", sweep="s", path="p", cell="size=1K"): values}


def ring(*peers, **troubles):
    """Hosts n0 to n3, whose ports are all called e. `troubles` are by FROM_TO."""
    series = {}
    for number in range(4):
        host = f"n{number}"
        series[name_of("host_info", f"{host}:9797", host=host)] = steady(1)
        for step in peers:
            peer = f"n{(number + step) % 4}"
            series.update(path("r", "e", "e", instance=f"{host}:9797", peer=peer,
                               **troubles.get(f"{host}_{peer}", {})))
    return series


FOREIGN = name_of("cpu_foreign_seconds_total", cpu=3)
WORKER = name_of("worker_cpu_seconds_total", path="p", end="tx", cpu=3)
RUNNING = name_of("sweep_running")
EXCUSED = name_of("sweep_excused_timestamp_seconds")
SOUND = {
    name_of("up"): steady(1), name_of("store_up"): steady(1), RUNNING: steady(0),
    **path("p", "a", "b"), FOREIGN: rising(1), WORKER: rising(60),
    **port("pre_fec_error_ratio", "b", steady(1e-9)), **port("link_downs_total", "b", steady(4)),
    **port("fec_uncorrectable_blocks_total", "b", steady(7)),
    name_of("sweep_period_seconds", sweep="s"): steady(600),
    **cell("last_run_timestamp_seconds", rising(60)), **cell("valid", steady(1)),
    **cell("regressed", steady(0)), **cell("throughput_bytes_per_second", steady(1e9))}
STOPPED = cell("last_run_timestamp_seconds", steady(0))
EXPIRY = name_of("certificate_expiry_timestamp_seconds", key="tls_cert")
DAY = 86400
FLAPS = "0x170 1 2 3 3x7"

# A name with a device after it is an alert about that device.
CASES = {
    "all is well": ({}, ""),
    "dead daemon": ({name_of("up"): steady(0)}, "DaemonDown"),
    "one failed scrape": ({name_of("up"): "1x179 0"}, ""),
    "down": (path("p", "a", "b", state="failed", up=0), "PathDown LinkBad:b"),
    "slow": (path("p", "a", "b", share=0.8), "RateUnderTarget LinkBad:b"),
    "a little slow": (path("p", "a", "b", share=0.95), ""),
    "lossy": (path("p", "a", "b", loss=0.001), "Loss LinkBad:b"),
    "one burst of loss": ({name_of("path_lost_messages_total", path="p", transport="udp"):
                           "0x177 500 500 500"}, ""),
    "short cut": ({name_of("path_wire", path="p", transport="udp", verdict="not_crossed"):
                   steady(1)}, "NotOnTheWire"),
    "regressed": (cell("regressed", steady(1)), "SweepRegressed LinkBad:b"),
    "disturbed": (cell("valid", steady(0)), ""),
    "invalid": ({**cell("valid", steady(0)), **cell("throughput_bytes_per_second", "_")},
                "SweepInvalid"),
    "schedule stopped": (STOPPED, "ScheduleStopped"),
    "no store": ({name_of("store_up"): steady(0)}, "StoreDown"),
    "a certificate for 15 days": ({EXPIRY: steady(15 * DAY)}, ""),
    "a certificate for 13 days": ({EXPIRY: steady(13 * DAY)}, "CertificateExpiring"),
    "expired, and so not scraped": ({EXPIRY: "9000x150 stale", name_of("up"): "1x150 0x29"},
                                    "CertificateExpiring DaemonDown"),
    "a name conflict": ({name_of("name_conflict"): steady(1),
                         name_of("host_info", host="n"): steady(1)}, "NameConflict"),
    "one name at two hosts": ({name_of("host_info", each, host="n"): steady(1) for each in "hi"},
                              "NameConflict"),
    "FEC rising": (port("pre_fec_error_ratio", "b", "1e-9+0x140 1e-7+0x40"), "FecErrorsRising:b"),
    "FEC steady": (port("pre_fec_error_ratio", "b", steady(1e-7)), ""),
    "FEC high": (port("pre_fec_error_ratio", "b", steady(3e-5)), "FecErrorsRising:b"),
    "one damaged block": (port("fec_uncorrectable_blocks_total", "b", "7x174 8x5"),
                          "UncorrectableErrors:b"),
    "damage on a port without paths": (port("crc_errors_total", "z", rising(1)),
                                       "UncorrectableErrors:z LinkBad:z"),
    "one link down": (port("link_downs_total", "b", "4x174 5x5"), ""),
    "both ends flap": ({**port("link_downs_total", "a", FLAPS),
                        **port("link_downs_total", "b", FLAPS)},
                       "LinkFlapping:a LinkFlapping:b LinkBad:b"),
    "contended": ({FOREIGN: rising(30)}, "CoreContended"),
    "a long sweep": ({**path("p", "a", "b", state="resting"), **STOPPED, RUNNING: steady(1),
                      **path("q", "c", "d", "dpdk", state="resting"), WORKER: steady(9),
                      **port("link_downs_total", "c", FLAPS)}, ""),
    **{state: ({**path("p", "a", "b", state=state, up=0), **STOPPED, FOREIGN: rising(60),
                WORKER: steady(9), EXCUSED: rising(60)}, "")
       for state in ("paused", "peer_paused")},
    "paused, but warm": ({**STOPPED, name_of("paused"): steady(1)}, ""),
    "a pause long ago": ({**STOPPED, EXCUSED: steady(60)}, "ScheduleStopped"),
    "a busy CPU of the same number as the peer's": (
        {FOREIGN: rising(30), WORKER: steady(9),
         name_of("worker_cpu_seconds_total", path="p", peer="n", end="rx", cpu=3): rising(60)}, ""),
    "a dead peer": (
        {**ring(1, n0_n1={"state": "failed", "up": 0}), name_of("up", "n1:9797"): steady(0),
         name_of("path_peer_up", "n0:9797", path="r", peer="n1"): steady(0)},
        "PathDown DaemonDown"),
    "a regression at a peer that has no path": (
        {name_of("sweep_regressed", sweep="s", path="p", peer="n", cell="c"): steady(1)},
        "SweepRegressed"),
    "one cable, both directions": (
        {**path("p", "a", "b", share=0.5, loss=0.5), **path("q", "b", "a", "tcp", share=0.5),
         **cell("regressed", steady(1))}, "RateUnderTarget Loss SweepRegressed LinkBad:b"),
    "the end with the errors": (
        {**path("p", "a", "b", loss=0.01), **path("q", "b", "a", loss=0.01),
         **port("crc_errors_total", "a", rising(9))}, "Loss UncorrectableErrors:a LinkBad:a"),
    "the port that two paths share": (
        {**path("p", "a", "b", share=0.5), **path("q", "a", "c", share=0.5)},
        "RateUnderTarget LinkBad:a"),
    "a local path": ({**path("p", "a", "b", state="failed", up=0),
                      name_of("path_wire", path="p", verdict="local"): steady(1)}, "PathDown"),
    "the port that no sound path has": (
        {**path("p", "a", "b", share=0.5), **path("q", "c", "b")}, "RateUnderTarget LinkBad:a"),
}


def firing(word):
    name, _, device = word.partition(":")
    return {"labels": f'{{alertname="Warmwire{name}",device="{device}"}}'.replace(',device=""', ""),
            "value": 1}


def check(tmp_path, changes, expression, samples):
    need_program("promtool")
    (tmp_path / "test.yml").write_text(json.dumps({
        "rule_files": [str(ETC / "records.yml"), str(ETC / "alerts.yml")],
        "group_eval_order": ["warmwire-records", "warmwire-alerts", "warmwire-blame"],
        "tests": [{
            "interval": "1m",
            "input_series": [{"series": name, "values": values}
                             for name, values in {**SOUND, **changes}.items()],
            "promql_expr_test": [
                {"expr": expression, "eval_time": f"{MINUTES}m", "exp_samples": samples}]}]}))
    run("promtool", "test", "rules", tmp_path / "test.yml")


@pytest.mark.parametrize("case", CASES)
def test_alerts(tmp_path, case):
    changes, expected = CASES[case]
    check(tmp_path, changes, 'group by (alertname, device) (ALERTS{alertstate="firing"})',
          [firing(word) for word in expected.split()])


def counted_between_sweeps(each_minute):
    """A sweep has the host for six minutes in ten."""
    return " ".join(str(each_minute * (minute // 10 * 4 + min(minute % 10, 4)))
                    for minute in range(MINUTES + 1))


@pytest.mark.parametrize("changes, device", [
    ({name_of(f"path_{kind}_messages_total", path="p", transport="udp"):
      counted_between_sweeps(count) for kind, count in (("sent", 6000), ("lost", 60))}, "b"),
    (cell("regressed", "1x90 stale 1x89"), "b"),
    ({**path("p", "a", "b", loss=0.01), **port("crc_errors_total", "a", "0x60 1+1x119")}, "b"),
    ({**path("p", "a", "b", loss=0.01), **port("crc_errors_total", "a", "0x5 1x174")}, "a"),
], ids=["sweeps", "a missed scrape", "errors later", "one error before"])
def test_a_page_stays_one_page(tmp_path, changes, device):
    """Only one port is ever named, and in every one of the last 150 minutes."""
    page = 'ALERTS{alertname="WarmwireLinkBad", alertstate="firing"}'
    check(tmp_path, changes,
          f"sum by (device) (count_over_time({page}[149m30s]) or 0 * count_over_time({page}[3h]))",
          [{"labels": f'{{device="{device}"}}', "value": 150}])


@pytest.mark.parametrize("peers, slow", [((1,), "n1_n2 n2_n3"),
                                         ((1, 2), "n0_n2 n1_n2 n2_n3 n2_n0")])
def test_a_bad_cable_in_a_ring_pages_once_with_its_own_host(tmp_path, peers, slow):
    check(tmp_path, ring(*peers, **{pair: {"share": 0.5} for pair in slow.split()}),
          'group by (instance, device) (ALERTS{severity="page", alertstate="firing"})',
          [{"labels": '{instance="n2:9797",device="e"}', "value": 1}])


def test_every_alert_is_tested_says_what_to_do_and_has_its_section():
    need_program("promtool")
    run("promtool", "check", "config", ETC / "prometheus.yml")
    groups = yaml.safe_load((ETC / "alerts.yml").read_text())["groups"]
    alerts = {rule["alert"]: rule for group in groups for rule in group["rules"] if "alert" in rule}
    assert set(alerts) == {"Warmwire" + word.partition(":")[0]
                           for _, expected in CASES.values() for word in expected.split()}
    assert set(alerts) == set(re.findall(r"(?m)^## (\w+)", (SOURCE / "docs/alerts.md").read_text()))
    for name, rule in alerts.items():
        assert rule["annotations"]["action"]
        assert rule["annotations"]["runbook"] == f"docs/alerts.md#{name.lower()}"
    assert {name for name, rule in alerts.items() if rule["labels"]["severity"] == "page"} == {
        "WarmwireDaemonDown", "WarmwireLinkBad"}
