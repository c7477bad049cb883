"""The shipped alerts, by promtool. Each case names all the alerts that fire, so no other may.

The first part has the metrics of the first release, which has no incidents.
"""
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


def configs(*hashes):
    return {name: steady(1) for host, each in enumerate(hashes) for name in (
        name_of("config_info", host, hash=each), name_of("fleet_hosts", host))}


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
    "a refused reload, and no list of hosts": (
        {name_of("config_reload_success"): steady(0), name_of("fleet_hosts_success"): steady(0),
         **configs("a", "a"), name_of("config_info", "alone", hash="b"): steady(1)},
        "ReloadRefused HostsUnreadable"),
    "two configs": (configs("a", "b"), "ConfigDiffers"),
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


def rescraped(values, step, scrape):
    """A series in promtool's notation, with a value every `step` s, as scraped every `scrape` s."""
    written = []
    for word in values.split():
        first, rise, count = re.fullmatch(r"([^+x]+)(?:\+([^x]+))?(?:x(\d+))?", word).groups()
        written += ([None] * int(count or 1) if first in ("_", "stale") else
                    [float(first) + float(rise or 0) * n for n in range(int(count or 0) + 1)])
    return notation([written[time // step] for time in range(0, len(written) * step, scrape)])


def notation(values):
    return " ".join(str(value) if value is not None else "_" if before is None else "stale"
                    for before, value in zip([None, *values], values))


GROUPS = ["warmwire-records", "warmwire-alerts", "warmwire-blame"]


def promtool(tmp_path, changes, step, scrape=None, job="warmwire", order=GROUPS, **expectations):
    """The rules are evaluated at each scrape, and at least once a minute."""
    need_program("promtool")
    (tmp_path / "test.yml").write_text(json.dumps({
        "rule_files": [str(ETC / "records.yml"), str(ETC / "alerts.yml")],
        "group_eval_order": order,
        "evaluation_interval": f"{min(scrape or step, 60)}s",
        "tests": [{
            "interval": f"{scrape or step}s",
            "input_series": [{"series": name.replace('job="warmwire"', f'job="{job}"'),
                              "values": rescraped(values, step, scrape) if scrape else values}
                             for name, values in {**SOUND, **changes}.items()],
            **expectations}]}))
    run("promtool", "test", "rules", tmp_path / "test.yml")


def check(tmp_path, changes, expression, samples, **options):
    promtool(tmp_path, changes, 60, **options, promql_expr_test=[
        {"expr": expression, "eval_time": f"{MINUTES}m", "exp_samples": samples}])


def check_case(tmp_path, case, **options):
    changes, expected = CASES[case]
    check(tmp_path, changes, 'group by (alertname, device) (ALERTS{alertstate="firing"})',
          [firing(word) for word in expected.split()], **options)


@pytest.mark.parametrize("case", CASES)
def test_alerts(tmp_path, case):
    check_case(tmp_path, case)


def test_a_dead_daemon_pages_in_any_job_and_another_program_does_not(tmp_path):
    def target(job, instance, up, as_warmwire="_"):
        labels = f'{{job="{job}",instance="{instance}"}}'
        return {f"up{labels}": up, f"warmwire_build_info{labels}": as_warmwire}
    check(tmp_path,
          {**target("pods", "dead for hours", "1x5 0x174", "1x5 stale"),
           **target("pods", "sound", steady(1), steady(1)),
           **target("pods", "another program", "1x5 0x174"),
           **target("pods", "now another program", "1x90 0x89", "1x5 stale"),
           **target("pods", "no target any more", "1x5 0x164 stale", "1x5 stale"),
           **target("node", "dead for hours", "1x5 0x174"),
           **target("monitoring/warmwire", "never seen", steady(0))},
          'group by (job, instance) (ALERTS{alertstate="firing"})',
          [{"labels": '{job="pods",instance="dead for hours"}', "value": 1},
           {"labels": '{job="monitoring/warmwire",instance="never seen"}', "value": 1}])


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


def test_a_warning_outlasts_a_missed_scrape(tmp_path):
    """Or it would be reported as resolved, and come again after its "for"."""
    changes, names = {**SOUND}, {"ConfigDiffers"}
    for case in ("short cut", "regressed", "invalid", "schedule stopped", "no store", "contended",
                 "a name conflict", "a refused reload, and no list of hosts"):
        changes |= CASES[case][0]
        names |= set(CASES[case][1].split())
    changes |= configs("a", "b")
    missed = without_a_scrape({name: rescraped(values, 60, 60)
                               for name, values in changes.items()}, 45)
    promtool(tmp_path, missed, 60, promql_expr_test=[{
        "expr": 'min by (alertname, device) (count_over_time(ALERTS{alertstate="firing"}[270s]))',
        "eval_time": "47m", "exp_samples": [{**firing(name), "value": 5} for name in names]}])


def test_a_regression_warns_once_if_the_alerts_are_evaluated_before_the_records(tmp_path):
    ever = 'count_over_time(ALERTS{alertname="WarmwireSweepRegressed"}[4h])'
    check(tmp_path, cell("regressed", steady(1)), f"group by (tx_device) ({ever})",
          [{"labels": '{tx_device="a"}', "value": 1}], order=GROUPS[::-1])


def test_a_host_may_be_in_two_fleets(tmp_path):
    ever_fired(tmp_path, {name_of("host_info", each, host="n", fleet=each): steady(1)
                          for each in "hi"}, [], scrape=60)


@pytest.mark.parametrize("peers, slow", [((1,), "n1_n2 n2_n3"),
                                         ((1, 2), "n0_n2 n1_n2 n2_n3 n2_n0")])
def test_a_bad_cable_in_a_ring_pages_once_with_its_own_host(tmp_path, peers, slow):
    check(tmp_path, ring(*peers, **{pair: {"share": 0.5} for pair in slow.split()}),
          'group by (instance, device) (ALERTS{severity="page", alertstate="firing"})',
          [{"labels": '{instance="n2:9797",device="e"}', "value": 1}])


# From here on a daemon has incidents, and is scraped every 15 s. Times are seconds.
STEP, END = 15, 1200
EPOCH = 1772332800  # 2026-03-01 02:40:00 UTC
WATCHED = {name_of("incidents_total", host, kind="down"): steady(0)
           for host in ("h", "n0:9797", "n1:9797", "n2:9797", "n3:9797")}


def sampled(value_at):
    """Of a function of the time that gives None while the series is absent."""
    return notation([value_at(time) for time in range(0, END + 1, STEP)])


def incident(kind, value, episodes=((60, END),), blame="unknown", usual=None, closes=10, stays=30,
             **subject):
    """It is open until `closes` after each of its episodes, and shown until `stays` after."""
    subject = subject or {"path": "p", "device": "a"}

    def within(margin, value_at):
        return sampled(lambda time: value_at(time) if any(
            began <= time < ended + margin for began, ended in episodes) else None)

    def past(time):
        return [(began, min(ended, time)) for began, ended in episodes if began <= time]
    shown = {"value": lambda _: value, "usual": lambda _: usual,
             "duration_seconds": lambda time: sum(ended - began for began, ended in past(time)),
             "began_timestamp_seconds": lambda _: EPOCH + episodes[0][0] + 0.25,
             "last_seen_timestamp_seconds": lambda time: EPOCH + past(time)[-1][1]}
    stays = max(stays, closes)
    return {name_of("incident_open", kind=kind, **subject): within(closes, lambda _: 1),
            name_of("incident_blame", kind=kind, **subject, blame=blame):
                within(stays, lambda _: 1),
            **{name_of(f"incident_{name}", kind=kind, **subject): within(stays, value_at)
               for name, value_at in shown.items()}}


def in_ring(kind, pair, **more):
    sender, peer = pair.split("_")
    return incident(kind, 0.01, instance=f"{sender}:9797", path="r", peer=peer, device="e", **more)


def ever_fired(tmp_path, changes, samples, by="alertname, device", only="", **options):
    promtool(tmp_path, {**WATCHED, **changes}, STEP, **options, promql_expr_test=[{
        "expr": f'group by ({by}) (count_over_time(ALERTS{{alertstate="firing", {only}}}[1h]))',
        "eval_time": f"{END}s", "exp_samples": samples}])


def fault(kind, place, pairs, symptom="loss", value=0.01, host="", during=(90, END)):
    """As each sender of `pairs` exports it."""
    labels = {"kind": kind, "place": place, "host": host, "symptom": symptom}
    series = {}
    for sender, peer in (pair.split("_") for pair in pairs.split()):
        for name, each, more in (("open", 1, {}), ("value", value, {}),
                                 ("began_timestamp_seconds", EPOCH + 60.25, {}),
                                 ("path", 1, {"path": "r", "peer": peer})):
            series[name_of(f"fault_{name}", f"{sender}:9797", **labels, **more)] = sampled(
                lambda time: each if during[0] <= time < during[1] else None)
    return series


def hurt(kind, pairs, **more):
    return {name: values for pair in pairs.split()
            for name, values in in_ring(kind, pair, **more).items()}


BLIP = ((60, 80),)
TWO = "n1_n2 n2_n3"
DEAD_PEER = {**ring(1), name_of("path_peer_up", "n0:9797", path="r", peer="n1"): "1x3 0x99"}

# Here a case names all the alerts that fire at any time.
INCIDENTS = {
    "counters alone": ({**path("p", "a", "b", up=0, share=0.5, loss=0.5),
                        **port("crc_errors_total", "b", rising(9))}, ""),
    "down": (incident("down", 99, blame="link"), "PathDown LinkBad:b"),
    "loss": (incident("loss", 0.01), "Loss LinkBad:b"),
    "rate": (incident("rate", 2e6), "RateUnderTarget LinkBad:b"),
    "retransmits": (incident("retransmits", 0.02), "Retransmits LinkBad:b"),
    "a queue in the fabric": (incident("latency", 0.03, blame="fabric"), "Latency"),
    "a queue at the port": (incident("latency", 0.03, blame="link"), "Latency LinkBad:b"),
    "a worker that keeps dying": (incident("down", 99, blame="host"), "PathDown"),
    "socket drops at the peer": (incident("loss", 0.01, blame="peer"), "Loss"),
    "a slow host": ({**incident("host_delay", 0.02, blame="host"), **incident("rate", 2e6)},
                    "HostDelay RateUnderTarget"),
    "a host that is slow for minutes": (incident("host_delay", 0.02, ((60, 600),), "host"), ""),
    "a peer that is switched off": ({**DEAD_PEER, **in_ring("down", "n0_n1")}, "PathDown"),
    "loss on a local path": ({**incident("loss", 0.01),
                              name_of("path_wire", path="p", verdict="local"): steady(1)}, "Loss"),
    "blips": ({**incident("loss", 0.5, ((60, 80), (300, 320), (540, 560))),
               **incident("down", 23, ((60, 83),))}, ""),
    "a blip that a pause keeps open": (incident("loss", 0.01, BLIP, closes=END), ""),
    "a burst of errors": (incident("link_errors", 9, BLIP, "link", closes=600, device="b"),
                          "UncorrectableErrors:b"),
    "errors that go on": (incident("link_errors", 900, blame="link", device="z"),
                          "UncorrectableErrors:z LinkBad:z"),
    "an error now and then": (
        {**incident("link_errors", 1, ((60, 60), (150, 150), (240, 240)), "link", device="z"),
         name_of("incident_value", kind="link_errors", device="z"): "_x3 1x5 2x5 3x2 stale"},
        "UncorrectableErrors:z LinkBad:z"),
    "the end with the errors": ({**incident("loss", 0.01),
                                 **incident("link_errors", 900, ((90, END),), "link", device="a")},
                                "Loss UncorrectableErrors:a LinkBad:a"),
    "both ends flap": ({**incident("link_flap", 9, blame="link", device="a"),
                        **incident("link_flap", 9, ((75, END),), "link", device="b"),
                        **incident("down", 99, blame="link")},
                       "PathDown LinkFlapping:a LinkFlapping:b LinkBad:a"),
    "what is wrong, but carries all": (
        {**incident("mtu", 1500, BLIP), **incident("remarked", 0, BLIP),
         **incident("link_degraded", 25e9, device="a"), **incident("module", None, device="a"),
         **incident("fec_margin", 1e-5, device="b"), **incident("pause", 900, device="b")},
        "MtuTooSmall Remarked LinkDegraded:a ModuleOutOfRange:a FecErrorsRising:b PauseFrames:b"),
    "loss on some flows": (incident("loss", 0.01, blame="fabric"), "Loss"),
    "a lossy link, which its incidents outlive": (
        {**ring(1), **fault("link", "x to y", TWO, during=(90, 600)),
         **hurt("loss", TWO, episodes=((60, 600),), blame="fabric", stays=120),
         **hurt("rate", TWO, episodes=((60, 600),))}, "FabricFault"),
    "a slow link": ({**ring(1), **fault("link", "x to y", TWO, "latency"),
                     **hurt("latency", TWO, blame="fabric")}, "FabricDelay"),
    "a fault that is too light for incidents": ({**ring(1), **fault("fabric", "", TWO)},
                                                "FabricFault"),
    "a brief fault, and one that a pause keeps open": (
        {**ring(1, n0_n1={"state": "paused"}), **fault("switch", "x", "n0_n1"),
         **fault("switch", "y", TWO, during=(90, 150))}, ""),
    "a regression that is this host's": (
        {**cell("regressed", steady(1)), **incident("regressed", 1, blame="host")},
        "SweepRegressed LinkBad:b"),
}


def check_incident(tmp_path, case, **options):
    changes, expected = INCIDENTS[case]
    ever_fired(tmp_path, changes, [firing(word) for word in expected.split()], **options)


@pytest.mark.parametrize("case", INCIDENTS)
def test_alerts_of_incidents(tmp_path, case):
    check_incident(tmp_path, case)


@pytest.mark.parametrize("case", ["loss", "blips", "what is wrong, but carries all",
                                  "a lossy link, which its incidents outlive"])
def test_alerts_of_incidents_at_1_m_in_another_job(tmp_path, case):
    check_incident(tmp_path, case, scrape=60, job="pods")


# A scrape is stored when it ends, so at 1m a rule may find the latest sample over a minute old.
# promtool's scrapes take no time, and so must be further apart for that.
LATE = 105


@pytest.mark.parametrize("case", ["a worker that keeps dying", "loss on some flows"])
def test_a_late_scrape_blames_no_link(tmp_path, case):
    ever_fired(tmp_path, INCIDENTS[case][0], [], only='severity="page"', scrape=LATE)


@pytest.mark.parametrize("scrape", [15, 60, LATE])
def test_the_rates_of_a_minute_have_no_gaps(tmp_path, scrape):
    """Nor has the alert that needs a rate of two minutes."""
    def each_second(count):
        return rising(count * STEP)
    changes = {name_of("path_received_bytes_total", path="p", transport="udp"): each_second(100),
               name_of("worker_useful_seconds_total", path="p", end="tx", cpu=3): each_second(0.25),
               name_of("worker_useful_seconds_total", path="p", peer="n", end="rx", cpu=3):
                   each_second(0.5),
               **port("phy_rx_bytes_total", "a", each_second(100)),
               **port("phy_tx_bytes_total", "a", each_second(50)),
               **port("speed_bytes_per_second", "a", steady(200)), FOREIGN: each_second(0.5)}
    promtool(tmp_path, {**WATCHED, **changes}, STEP, scrape, promql_expr_test=[
        {"expr": f"sum(round({name}, 0.125))", "eval_time": f"{time}s",
         "exp_samples": [{"labels": "{}", "value": value}]}
        for time in range(END - 120, END + 180, 60)
        for name, value in (("path:warmwire_throughput_bits:rate1m", 800),
                            ("cpu:warmwire_useful:ratio1m", 0.25),
                            ("port:warmwire_link_use:ratio1m", 0.5),
                            ('ALERTS{alertname="WarmwireCoreContended", alertstate="firing"}', 1))])


def test_at_1_m_a_page_outlasts_a_missed_scrape(tmp_path):
    page = 'ALERTS{severity="page", alertstate="firing"}'
    changes = without_a_scrape(incident("loss", 0.01, ((60, 600),)), 300 // STEP)
    promtool(tmp_path, {**WATCHED, **changes}, STEP, 60, promql_expr_test=[
        {"expr": f"count({page})", "eval_time": f"{time}s",
         "exp_samples": [{"labels": "{}", "value": 1}] * (180 <= time <= 660)}
        for time in range(0, END, 60)])


@pytest.mark.parametrize("peers, lossy", [((1,), "n1_n2 n2_n3"),
                                          ((1, 2), "n0_n2 n1_n2 n2_n3 n2_n0")])
def test_incidents_that_open_in_turn_page_once_for_their_cable(tmp_path, peers, lossy):
    changes = ring(*peers)
    for turn, pair in enumerate(lossy.split()):
        changes |= in_ring("loss", pair, episodes=((60 + 30 * turn, 600 + 30 * turn),))
    ever_fired(tmp_path, changes, [{"labels": '{instance="n2:9797",device="e"}', "value": 1}],
               by="instance, device", only='severity="page"')


@pytest.mark.parametrize("changes, pages", [
    ({**fault("switch", "x", TWO, "down", 1), **hurt("loss", TWO, blame="fabric")}, ['place="x"']),
    # The incidents alone would name n2.
    ({**fault("cable", "n1 e", "n1_n2", host="n1"), **hurt("loss", "n1_n2", blame="link"),
      **fault("link", "x to y", "n2_n3"), **hurt("loss", "n2_n3", blame="fabric")},
     ['instance="n1:9797",device="e"', 'place="x to y"']),
    ({**fault("cable", "n2 e", "n1_n2", host="n2"), **hurt("loss", "n1_n2", blame="link")},
     ['instance="n2:9797",device="e"']),
    ({**fault("cable", "far f", "n1_n2", host="far"), **hurt("down", "n1_n2", blame="link")},
     ['instance="far",device="f"']),
], ids=["a switch", "a sender's cable and a link", "a receiver's cable", "an unscraped host's"])
def test_a_fault_pages_once_for_its_own_place(tmp_path, changes, pages):
    ever_fired(tmp_path, {**ring(1), **changes},
               [{"labels": f"{{{labels}}}", "value": 1} for labels in pages],
               by="instance, device, place", only='severity="page"')


def without_a_scrape(series, step):
    return {name: " ".join("stale" if index == step else value
                           for index, value in enumerate(values.split()))
            for name, values in series.items()}


@pytest.mark.parametrize("changes, first, last", [
    (incident("loss", 0.01, ((60, 600),)), 180, 645),
    (without_a_scrape(incident("loss", 0.01, ((60, 600),)), 20), 180, 645),
    (incident("loss", 0.01, ((60, 300),), closes=600), 180, 915),
    (incident("down", 99, [(time, time + 10) for time in range(61, 700, 30)], closes=0, stays=60),
     405, 780),
], ids=["lasting", "a missed scrape", "a sweep", "coming and going"])
def test_a_page_comes_once_and_ends_with_its_trouble(tmp_path, changes, first, last):
    page = 'ALERTS{severity="page", alertstate="firing"}'
    promtool(tmp_path, {**WATCHED, **changes}, STEP, promql_expr_test=[
        {"expr": expression, "eval_time": f"{time}s",
         "exp_samples": [{"labels": "{}", "value": value}]}
        for expression, time, value in (
            (f"count({page})", first, 1), (f"count({page})", last, 1),
            (f"sum(count_over_time({page}[1h]))", END, (last - first) // STEP + 1))])


def rules_by_name():
    groups = yaml.safe_load((ETC / "alerts.yml").read_text())["groups"]
    return {rule["alert"]: rule for group in groups for rule in group["rules"] if "alert" in rule}


def test_an_alert_gives_symptom_size_times_and_blame(tmp_path):
    times = "since 2026-03-01 02:41:00 +0000 UTC, last seen 2026-03-01 02:45:00 +0000 UTC; blame:"
    on_path = {"job": "warmwire", "instance": "h", "path": "p", "transport": "udp",
               "tx_device": "a", "rx_device": "b"}
    on_port = {"job": "warmwire", "instance": "h", "device": "z", "netns": 'n"s'}
    changes, expected = {**WATCHED, **ring(1), **in_ring("loss", "n1_n2"),
                         **in_ring("retransmits", "n2_n3")}, {}
    for name, kind, value, usual, words in (
            ("PathDown", "down", 200.4, None, "no traffic for 3m 20s"),
            ("RateUnderTarget", "rate", 2.5e6, 1e7, "a rate of 2.5Mbit/s instead of 10Mbit/s"),
            ("Latency", "latency", 0.03, 0.001, "a round trip of 30ms instead of 1ms"),
            ("MtuTooSmall", "mtu", 1500, 9000, "an MTU of 1500 on the way instead of 9000"),
            ("Remarked", "remarked", 0, 26, "DSCP 0 on arrival instead of 26")):
        changes |= incident(kind, value, blame="host", usual=usual)
        expected[name] = ({**on_path, "kind": kind}, f"h: p (a to b): {words} {times} host.")
    for name, kind, value, words in (
            ("FecErrorsRising", "fec_margin", 2e-5, "an error ratio of 2.0e-05 before FEC"),
            ("PauseFrames", "pause", 900, "900 pause frames a second")):
        changes |= incident(kind, value, blame="link", device="z", netns=r'n\"s')
        expected[name] = ({**on_port, "kind": kind}, f'h: z in n"s: {words} {times} link.')
    expected["LinkBad"] = (
        {"instance": "n2:9797", "device": "e"},
        f"n2:9797: e is the port to look at. On r from n1:9797 to n2: 1% of messages lost {times} "
        f"unknown. On r from n2:9797 to n3: 1% of packets sent again {times} unknown.")
    since = "since 2026-03-01 02:41:00 +0000 UTC; paths hurt:"
    changes |= fault("link", "x to y", "n0_n1 n3_n0") | fault("switch", "z", "n0_n1", "latency")
    expected["FabricFault"] = ({"kind": "link", "place": "x to y"},
                               f"The link from x to y: 1% lost {since} 2.")
    expected["FabricDelay"] = ({"kind": "switch", "place": "z"},
                               f"The switch z: a delay of 10ms {since} 1.")

    def alert(name, labels, summary):
        rule = rules_by_name()[f"Warmwire{name}"]
        action = rule["annotations"]["action"].replace("{{ $labels.path }}", "p")
        return {"alertname": rule["alert"], "eval_time": "300s", "exp_alerts": [{
            "exp_labels": {**labels, **rule["labels"]},
            "exp_annotations": {**rule["annotations"], "summary": summary, "action": action}}]}
    promtool(tmp_path, changes, STEP,
             alert_rule_test=[alert(name, *each) for name, each in expected.items()])


def test_every_alert_is_tested_says_what_to_do_and_has_its_section():
    need_program("promtool")
    run("promtool", "check", "config", ETC / "prometheus.yml")
    alerts = rules_by_name()
    assert set(alerts) == {"Warmwire" + word.partition(":")[0]
                           for _, expected in (*CASES.values(), *INCIDENTS.values())
                           for word in expected.split()}
    assert set(alerts) == set(re.findall(r"(?m)^## (Warmwire\w+)",
                                         (SOURCE / "docs/alerts.md").read_text()))
    for name, rule in alerts.items():
        assert rule["annotations"]["action"]
        assert rule["annotations"]["runbook"] == f"docs/alerts.md#{name.lower()}"
    assert {name for name, rule in alerts.items() if rule["labels"]["severity"] == "page"} == {
        "WarmwireDaemonDown", "WarmwireLinkBad", "WarmwireFabricFault"}
