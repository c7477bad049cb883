"""Incidents of paths, from faults that are really made."""
import os
import re
import signal
import time

import pytest

from harness.cluster import rail
from harness.daemon import IDLE, section
from harness.disk import Disk
from harness.incidents import incidents, kinds, seconds, wait_for_usual_levels, wait_incident
from harness.network import Link
from harness.support import kept_off_its_cpu, wait_for

pytestmark = pytest.mark.punctual

ONE_IN_100 = "meta l4proto udp meta length > 500 numgen random mod 100 0 counter drop"


def new_link(namespace, switched=False):
    link = Link(namespace(), namespace(), namespace() if switched else None)
    link.cut_datagrams_apart()
    return link


def put_first(path):
    """Other tests would at times keep its threads waiting, which is an incident too."""
    for thread in path["tx"]["threads"] + path["rx"]["threads"]:
        os.sched_setscheduler(thread["tid"], os.SCHED_FIFO, os.sched_param(1))


def kill_receiver(daemon, path):
    before = daemon.wait_state(path, "warm")
    os.kill(before["rx"]["pid"], signal.SIGKILL)
    wait_for(lambda: (now := daemon.path(path))["restarts"] > before["restarts"]
             and now["state"] == "warm", "the restart")


def test_loss_is_one_incident_with_the_faults_times_and_size_and_outlives_a_crash(namespace, start):
    link = new_link(namespace)
    daemon = start(link.section("a", "udp"))
    put_first(daemon.path("a"))
    daemon.wait_metric("path_received_messages_total", 3000, path="a")
    link.rx.filter(ONE_IN_100)
    began, sent = time.time(), daemon.path("a")["sent_messages"]
    opened = wait_incident(daemon, "loss")
    assert seconds(opened["detected"]) < began + 15 and opened["ended"] is None
    wait_for(lambda: daemon.path("a")["sent_messages"] > sent + 25000, "20 s of traffic")
    dropped, sent = link.rx.filtered_packets(), daemon.path("a")["sent_messages"] - sent
    link.rx.filter(None)
    ended = time.time()
    assert 0.003 < daemon.path("a")["minute_loss_ratio"] < 0.013
    incident = wait_incident(daemon, "loss", open="no")
    assert incidents(daemon) == [incident] and incident["id"] == opened["id"]
    assert seconds(incident["began"]) == pytest.approx(began, abs=4)
    assert seconds(incident["ended"]) == pytest.approx(ended, abs=4)
    assert incident["value"] == pytest.approx(dropped / sent, rel=0.25)
    assert (incident["path"], incident["device"], incident["blame"]) == ("a", "va", "unknown")
    assert re.search(f"{incident['id']}, loss, since .*% of messages lost\n(.*\n)*.*"
                     f"{incident['id']}, loss, recovered at {incident['ended']}", daemon.log())

    daemon.stop(signal.SIGKILL)
    daemon = start(link.section("a", "udp"), state=daemon.state)
    assert incidents(daemon) == [incident]
    series = daemon.get(f"/api/v1/incidents/{incident['id']}")["series"]
    during = [loss for at, loss in zip(series["times"], series["measures"]["loss_ratio"])
              if began + 2 < seconds(at) < ended - 2]
    assert sum(during) / len(during) == pytest.approx(dropped / sent, rel=0.25)


def test_each_fault_is_told_from_the_others(namespace, start, cleanup):
    names = "queue own_queue off_cpu starved lossy slow sound".split()
    links = {name: new_link(namespace, switched=name == "queue") for name in names}
    links["lossy"].tx.run("ethtool", "-K", "va", "tso", "off", "gso", "off")
    daemon = start("".join(link.section(name, "tcp" if name in ("lossy", "slow") else "udp",
                                        rate="2M", size=1000, tx_cpus="none", rx_cpus="none")
                           for name, link in links.items()))
    wait_for_usual_levels(daemon, *names)
    cleanup.enter_context(links["queue"].queue(0.02))
    cleanup.enter_context(links["own_queue"].queue(0.02, at_the_sender=True))
    cleanup.enter_context(kept_off_its_cpu(daemon.path("off_cpu")["rx"]["pid"]))
    cleanup.enter_context(kept_off_its_cpu(daemon.path("starved")["tx"]["pid"], 0.1, 0.02))
    links["lossy"].rx.filter("meta l4proto tcp numgen inc mod 50 0 drop")
    links["slow"].tx.run(*"tc qdisc replace dev va root tbf rate 500kbit burst 4k limit 8m".split())

    for name, blame in ("queue", "fabric"), ("own_queue", "link"):
        latency = wait_incident(daemon, "latency", path=name)
        assert latency["value"] == pytest.approx(0.02, rel=0.3) and latency["usual"] < 0.001
        assert latency["blame"] == blame
    delay = wait_incident(daemon, "host_delay", path="off_cpu")
    assert delay["blame"] == "host" and "at the receiver" in delay["summary"]
    assert 0.02 < delay["value"]
    assert wait_incident(daemon, "retransmits", path="lossy")["value"] == pytest.approx(0.02, 0.5)
    # Its first second may be mostly from before the fault, and must not weigh much.
    rate = wait_for(lambda: (now := wait_incident(daemon, "rate", path="slow"))["duration_seconds"]
                    > 11 and now, "11 s of the low rate", pause=0.2)
    assert rate["value"] == pytest.approx(480e3, rel=0.3) and rate["usual"] == 2e6
    assert rate["blame"] == "unknown"
    assert "lacks the CPU time" in wait_incident(daemon, "rate", path="starved")["summary"]
    for name in "off_cpu", "lossy", "sound":
        assert not {"latency", "down", "loss"} & set(kinds(daemon, path=name))


def test_a_lasting_queue_outlives_a_restart_until_it_is_accepted(namespace, start):
    link = new_link(namespace, switched=True)
    config = link.section("a", "udp", rate="1M")
    daemon = start(config)
    wait_for_usual_levels(daemon, "a")
    with link.queue(0.02):
        before = wait_incident(daemon, "latency")
        daemon.stop()
        daemon = start(config, state=daemon.state)
        stopped = wait_incident(daemon, "latency")
        assert (stopped["id"], stopped["began"]) == (before["id"], before["began"])
        after = wait_for(lambda: (now := wait_incident(daemon, "latency"))["samples"]
                         > stopped["samples"] + 16 and now, "more slow echoes")
        assert after["id"] == before["id"] and after["usual"] < 0.001
        route = f"/api/v1/incidents/{before['id']}/accept"
        assert daemon.call("POST", route)["outcome"] == "accepted"
        assert daemon.request("POST", route).status == 409
        echoes = daemon.metrics()("path_rtt_seconds_count")
        daemon.wait_metric("path_rtt_seconds_count", echoes + 48)
        assert not incidents(daemon, kind="latency", open="yes")


def test_killed_workers_are_one_short_down_with_its_cause(start):
    daemon = start(section("a", "udp"))
    began = time.time()
    for _ in range(3):
        kill_receiver(daemon, "a")
    (down,) = incidents(daemon, kind="down")
    assert (down["episodes"], down["blame"], down["outcome"]) == (3, "host", "recovered")
    assert "rx: " in down["summary"] and "killed" in down["summary"].lower()
    assert 0.25 + 0.5 + 1 <= down["value"] <= time.time() - began + 1
    assert not incidents(daemon, kind="loss")


def test_a_black_hole_is_down_from_when_traffic_stopped_and_nothing_else(namespace, start):
    link = new_link(namespace)
    daemon = start(link.section("a", "udp") + link.section("b", "tcp"))
    daemon.wait_metric("path_received_messages_total", 3000, path="a")
    link.rx.filter("drop")
    began = time.time()
    for path in "ab":
        down = wait_incident(daemon, "down", path=path)
        assert seconds(down["began"]) == pytest.approx(began, abs=2) and down["blame"] == "unknown"
    assert daemon.request("POST", f"/api/v1/incidents/{down['id']}/accept").status == 409
    link.rx.filter(None)
    wait_for(lambda: not incidents(daemon, kind="down", open="yes"), "the recovery")
    received = daemon.path("a")["received_messages"]
    daemon.wait_metric("path_received_messages_total", received + 10000, path="a")
    assert [kind for kind in kinds(daemon) if kind != "host_delay"] == ["down", "down"]


def test_an_unplugged_cable_blames_the_link_and_a_pause_does_not_end_that(link, start):
    daemon = start(link.section("a", "udp") + IDLE)
    wait_for(lambda: len(daemon.status()["ports"]) == 2, "the ports")
    daemon.wait_metric("path_received_messages_total", 3000, path="a")
    link.rx.ip("link set vb down")
    down = wait_for(lambda: (now := wait_incident(daemon, "down"))["blame"] == "link" and now,
                    "the blame")
    wait_for(lambda: {"what": "link", "device": "va", "before": "up", "after": "down"}
             in wait_incident(daemon, "down")["beside"], "the link beside it")
    daemon.pause()
    assert [each["id"] for each in daemon.status()["incidents"]
            if each["kind"] == "down"] == [down["id"]]
    daemon.reload(IDLE)
    assert wait_incident(daemon, "down", open="no")["outcome"] == "unwatched"


def test_a_host_that_froze_does_not_blame_its_peer(cluster):
    sender, receiver = cluster(2).start(rail(0, "udp"))
    sender.wait_metric("path_received_messages_total", 200)
    family = sender.family()
    for pid in family:
        os.kill(pid, signal.SIGSTOP)
    try:
        wait_for(lambda: not receiver.status()["lent"], "the lease to expire")
    finally:
        for pid in family:
            os.kill(pid, signal.SIGCONT)
    down = wait_incident(sender, "down", open="no")
    assert down["blame"] == "host" and "frozen" in down["summary"] and down["value"] > 6
    assert "rate" not in kinds(sender)


def test_incidents_open_and_show_while_the_disk_is_frozen_and_are_saved_later(tmp_path, cleanup,
                                                                              start):
    disk = Disk(tmp_path, cleanup)
    daemon = start(section("a", "udp"), state=disk.folder / "state")
    with disk.frozen():
        kill_receiver(daemon, "a")
        page = daemon.get("/api/v1/incidents?kind=down")
        (down,) = page["incidents"]
        assert "does not answer" in page["store_error"]
        assert daemon.get(f"/api/v1/incidents/{down['id']}")["series"]["times"]
    wait_for(lambda: "store_error" not in daemon.get("/api/v1/incidents"), "the store")
    daemon.stop(signal.SIGKILL)
    assert incidents(start(IDLE, state=daemon.state), kind="down") == [down]


def test_the_list_is_filtered_and_paged(start):
    daemon = start("".join(section(name, "udp", rate="100k") for name in "abc"))
    for name in "abc":
        kill_receiver(daemon, name)
    third, second, first = incidents(daemon, kind="down")
    assert [each["path"] for each in (first, second, third)] == list("abc")
    assert incidents(daemon, kind="down", path="b") == [second]
    assert incidents(daemon, kind="down", since=second["ended"]) == [third, second]
    assert incidents(daemon, kind="down", until=second["detected"]) == [second, first]
    assert not incidents(daemon, kind="down", open="yes") + incidents(daemon, device="eth9")
    page = daemon.get("/api/v1/incidents?kind=down&limit=2&since=1h")
    assert page["incidents"] == [third, second]
    assert daemon.get(page["next"]) == {"incidents": [first]}
    for query, field in (("kind=los", "kind"), ("open=perhaps", "open"), ("since=never", "since"),
                         ("since=1h&until=2h", "since"), ("limit=0", "limit")):
        reply = daemon.request("GET", f"/api/v1/incidents?{query}")
        assert (reply.status, reply.json()["error"]["field"]) == (400, field)
    assert daemon.request("GET", "/api/v1/incidents/none").status == 404
