"""Series of paths, ports and cores, against what the test made happen."""
import os
import signal
import statistics
import sys
import time
from urllib.parse import urlencode

import pytest

from harness.cluster import rail
from harness.daemon import IDLE, section
from harness.disk import Disk, fill
from harness.incidents import seconds
from harness.network import Link
from harness.nic import Nics
from harness.support import Process, usable_cpus, wait_for

pytestmark = pytest.mark.punctual

WARM = section("warm", "udp")


def route(**query):
    return "/api/v1/series?" + urlencode(query)


def steps(daemon, measure, **query):
    """The value of each step, by when that starts."""
    series = daemon.get(route(**{"since": "5m", **query}))
    assert series["step_seconds"] == 1 and series["worst"].keys() == series["measures"].keys()
    times = [seconds(each) for each in series["times"]]
    values = series["measures"].get(measure, [None] * len(times))
    assert len(values) == len(times)
    return dict(zip(times, values))


def between(values, since, until):
    return [value for start, value in values.items() if since <= start and start + 1 <= until]


def wait_steps(daemon, measure, since, count=1, **query):
    """Until so many steps from that time on have a value. Returns those."""
    def enough():
        found = [value for value in between(steps(daemon, measure, **query), since, time.time())
                 if value is not None]
        return len(found) >= count and found
    return wait_for(enough, f"{count} steps of {measure}", pause=0.25)


def test_series_show_a_shaper_a_filter_and_a_pause_and_outlive_the_daemon(start, link, namespace):
    lossy = Link(namespace(), namespace())
    lossy.cut_datagrams_apart()
    lossy.rx.filter("udp dport 7700 numgen inc mod 50 0 counter drop")
    # A shaper that drops would leave the link idle while TCP waits to send again.
    link.tx.run(*"tc qdisc replace dev va root tbf rate 20mbit burst 128k limit 8m".split())
    daemon = start(link.section("shaped", "tcp", rate="100M", size="8K")
                   + lossy.section("lossy", "udp", rx_port=7700, rate="8M", size=1000))
    began, port = time.time() + 1, {"device": "va", "netns": link.tx.name}
    goodput = wait_steps(daemon, "throughput_bps", began, 5, path="shaped")
    assert statistics.median(goodput) == pytest.approx(20e6 * 1448 / 1514, rel=0.05)
    assert statistics.median(wait_steps(daemon, "tx_bps", began, 4, **port)) == pytest.approx(
        20e6, rel=0.05)
    assert statistics.median(wait_steps(daemon, "loss_ratio", began, 3, path="lossy")
                             ) == pytest.approx(0.02, rel=0.1)
    assert None not in between(steps(daemon, "throughput_bps", path="lossy"), began, began + 5)
    ambiguous = daemon.request("GET", route(device="va"))
    assert ambiguous.status == 400 and ambiguous.json()["error"]["field"] == "netns"

    daemon.pause()
    paused = time.time() + 1
    wait_steps(daemon, "tx_bps", paused, 2, **port)
    resumed = time.time()
    daemon.resume()
    wait_steps(daemon, "throughput_bps", resumed, path="lossy")
    for measure in "throughput_bps", "loss_ratio", "rtt_seconds":
        assert set(between(steps(daemon, measure, path="lossy"), paused, resumed)) == {None}

    before = between(steps(daemon, "loss_ratio", path="lossy"), began, resumed)
    daemon.stop()
    without = start(IDLE, state=daemon.state)
    assert between(steps(without, "loss_ratio", path="lossy"), began, resumed) == before


def test_a_port_has_its_counters_and_module_and_a_core_its_other_tasks(start, tmp_path, namespace):
    nics, cpu = Nics(tmp_path, namespace()), usable_cpus()[-1]
    port = nics.add("eth0")
    port.module(rx_dbm=(-2, -2, -7, -2), celsius=51.5)
    port.run(rx_bytes_phy=1e9, rx_crc_errors_phy=700, rx_pause_ctrl_phy=300, tx_prio3_pause=200)
    port.error_ratio(3e-9)
    daemon = nics.start(start, nics.config() + section("warm", "udp", tx_cpus=cpu, rx_cpus=cpu))
    with nics.home.entered():
        wait_steps(daemon, "rx_bps", 0, device="eth0")
        began = time.time()
        with Process("taskset", "-c", cpu, "timeout", 3, sys.executable, "-c", "while True: pass"):
            wait_steps(daemon, "busy_ratio", began + 3, cpu=cpu)
        for measure, truth in {"rx_bps": 8e9, "pause_frames_per_second": 500,
                               "pre_fec_error_ratio": 3e-9, "rx_power_watts": 1e-3 * 10 ** -0.7,
                               "damaged_frames_per_second": 700,
                               "module_temperature_celsius": 51.5}.items():
            assert statistics.median(wait_steps(daemon, measure, began, 3, device="eth0")
                                     ) == pytest.approx(truth, rel=0.05), measure
        assert max(wait_steps(daemon, "busy_ratio", began, cpu=cpu)) > 0.9
        assert max(wait_steps(daemon, "foreign_ratio", began, cpu=cpu)) > 0.5


def test_a_frozen_or_full_disk_leaves_the_last_minutes_and_is_caught_up_with(start, tmp_path,
                                                                             cleanup):
    disk = Disk(tmp_path, cleanup)
    filler = fill(disk.folder / "filler")
    daemon = start(WARM, state=disk.folder)
    began = time.time() + 1
    wait_steps(daemon, "throughput_bps", began, path="warm")
    assert "the disk is full" in daemon.get(route(path="warm"))["store_error"]
    assert daemon.request("GET", route(path="other")).status == 503
    filler.unlink()
    daemon.wait_metric("store_up", 1)
    with disk.frozen():
        assert "the disk does not answer" in daemon.get(route(path="warm"))["store_error"]
        wait_steps(daemon, "throughput_bps", time.time(), path="warm")
        ended = time.time() - 1
        before = between(steps(daemon, "throughput_bps", path="warm"), began, ended - 1)
    assert len(before) >= 2 and None not in before
    wait_for(lambda: "store_error" not in daemon.get(route(path="warm")), "the thaw")
    daemon.stop()
    again = start(IDLE, state=disk.folder)
    assert between(steps(again, "throughput_bps", path="warm"), began, ended - 1) == before


def test_a_kill_just_after_an_incident_has_ended_loses_none_of_its_series(start):
    daemon = start(WARM)
    began = time.time() + 1
    wait_steps(daemon, "throughput_bps", began, 2, path="warm")
    killed = time.time() - 1
    before = between(steps(daemon, "throughput_bps", path="warm"), began, killed)
    os.kill(daemon.workers()[0], signal.SIGKILL)
    wait_for(lambda: any(each["ended"] for each in daemon.get("/api/v1/incidents")["incidents"]),
             "the incident to end")
    daemon.stop(signal.SIGKILL)
    again = start(IDLE, state=daemon.state)
    assert before and between(steps(again, "throughput_bps", path="warm"), began, killed) == before


def test_paths_of_one_name_are_told_apart_by_peer_also_once_they_are_gone(cluster):
    hosts = cluster(3)
    node = hosts.start(rail(0, "udp", peer="next:2"))[0]
    for peer in "node2", "node3":
        wait_steps(node, "throughput_bps", 0, path="rail0", peer=peer)
    node.stop()
    node = hosts.hosts[0].start(hosts.config(IDLE))
    refusal = node.request("GET", route(path="rail0"))
    assert refusal.status == 400 and "'node2' and 'node3'" in refusal.json()["error"]["message"]
    assert any(steps(node, "throughput_bps", path="rail0", peer="node3").values())
    assert node.request("GET", route(path="rail0", peer="node1")).status == 404


def test_a_request_is_answered_for_its_window_or_refused_with_the_cause(start):
    daemon = start(IDLE)
    hour = daemon.get(route(path="idle"))
    assert hour["step_seconds"] == 1 and len(hour["times"]) == 3601
    assert set(hour["measures"]["loss_ratio"]) == {None}
    day = daemon.get("/api/v1/series?path=idle&since=2020-03-01&until=2020-03-02T02:00:00+02:00"
                     "&points=24")
    assert day["times"] == [f"2020-03-01T{each:02}:00:00.000Z" for each in range(24)]
    for query, status, cause in [
            ({}, 400, "one of path, device and cpu"),
            ({"path": "idle", "cpu": 0}, 400, "one of path, device and cpu"),
            ({"cpu": 0, "peer": "a"}, 400, "peer: goes only with path"),
            ({"cpu": "x"}, 400, "cpu: 'x'"),
            ({"path": "idle", "points": 1}, 400, "points: "),
            ({"path": "idle", "since": "2020-03-01x"}, 400, "since: '2020-03-01x' is neither"),
            ({"path": "idle", "since": "1h", "until": "2h"}, 400, "is after until"),
            ({"path": "idle", "peer": "a"}, 404, "the path 'idle' with the peer 'a'"),
            ({"path": "' OR 1 --"}, 404, "the path '' OR 1 --'"),
            ({"device": "none"}, 404, "the port 'none'"),
            ({"cpu": 1000}, 404, "only pinned cores")]:
        reply = daemon.request("GET", route(**query))
        assert reply.status == status and cause in reply.json()["error"]["message"], query
