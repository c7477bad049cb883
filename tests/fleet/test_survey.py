"""Any daemon answers for the fleet, whatever state the other hosts are in."""
import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.cluster import rail
from harness.daemon import IDLE, schedule, section
from harness.loopback_fleet import RING, LoopbackFleet, address
from harness.prometheus import start_prometheus
from harness.support import wait_for

pytestmark = pytest.mark.punctual

FLEET = "/api/v1/fleet"


@pytest.fixture
def fleet(tmp_path, cleanup):
    return LoopbackFleet(tmp_path, cleanup)


def hosts_of(daemon):
    return {host["host"]: host for host in daemon.get(FLEET)["hosts"]}


def older(route):
    if route == "/api/v1/status":
        return 200, {"version": "0.0.1"}
    return 404, {"error": {"message": "there is no such route"}}


def test_each_host_is_listed_with_what_keeps_it_from_answering(fleet):
    config = fleet.config(9, IDLE)
    first, second, frozen = (fleet.start(number, config) for number in range(3))
    fleet.start(3, config + "rate = 1M\n")
    fleet.stand_in(5, older)
    fleet.stand_in(6, lambda route: (403, {"error": {"message": "not \x1b[2Jyou"}}))
    fleet.stand_in(7, lambda route: (200, b"<html>"))
    fleet.stand_in(8, lambda route: (200, {"config": 7, "paths": [{"flows": [{"hops": 1}]}, 2],
                                           "faults": [{"kind": "?", "ended": 3}, None]}))
    frozen.process.send_signal(signal.SIGSTOP)
    second.reload("nonsense")

    hosts = list(hosts_of(second).values())
    assert [host["host"] for host in hosts] == [address(number) for number in range(9)]
    assert [(host["up"], host.get("reason")) for host in hosts[:8]] == [
        (True, None), (True, None), (False, "frozen"), (True, None), (False, "dead"),
        (True, "older"), (False, "refusing"), (False, "refusing")]
    status = first.status()
    assert hosts[0] == {"host": address(0), "up": True, "version": status["version"],
                        "config": status["fleet"]["config"], "open_incidents": 0}
    assert first.metrics()("config_info", hash=hosts[0]["config"]) == 1
    assert hosts[1]["config"] == hosts[0]["config"] and "reload_error" in hosts[1]
    assert [host["host"] for host in hosts if host.get("config_differs")] == [address(3)]
    assert hosts[5]["version"] == "0.0.1" and "open_incidents" not in hosts[5]

    assert {fault["host"] for fault in second.get(FLEET)["faults"]} == {address(4)}
    printed = second.cli("fleet", check=False).stdout
    assert "5 of 9 hosts are up" in printed and "\x1b" not in printed
    assert all(word in printed for word in ("frozen", "dead", "older", "differs", "refused"))
    for query, field in (("since=then", "since"), ("map=perhaps", "map")):
        assert second.request("GET", f"{FLEET}?{query}").json()["error"]["field"] == field


def test_requests_share_a_round_and_cannot_hurry_the_next(fleet):
    daemon = fleet.start(0, fleet.config(2, IDLE))
    asked = fleet.stand_in(1, lambda route: (200, {"config": "x"}))
    began = time.monotonic()
    routes = [f"{FLEET}?since={hours}h&map=yes" for hours in range(1, 21)]
    with ThreadPoolExecutor(42) as pool:
        answers = list(pool.map(daemon.get, [FLEET] * 20 + routes + ["/api/v1/faults"] * 2))
    assert 1 <= len(asked) <= 1 + (time.monotonic() - began) / 3
    assert len({answer["time"] for answer in answers[:40]}) <= len(asked)
    assert ["map" in answer for answer in answers[:40]] == [False] * 20 + [True] * 20


def test_hosts_are_asked_over_tls_and_a_certificate_is_checked(cluster):
    hosts = cluster(3)
    config = hosts.config(rail(0, "udp", warm="no"))
    nodes = [host.start(config) for host in hosts.hosts[:2]]
    hosts.hosts[2].start(config.replace(hosts.tls, hosts.authority.issue("another")))
    listed = hosts_of(nodes[0])
    assert listed["node2"]["up"] and listed["node2"]["config"] == listed["node1"]["config"]
    assert listed["node3"]["reason"] == "refusing" and "certificate" in listed["node3"]["error"]
    assert nodes[0].get("/api/v1/targets") == [
        {"labels": {"__scheme__": "https"}, "targets": [f"node{n}:9797" for n in (1, 2, 3)]}]


def test_the_hash_is_of_what_the_file_means(start):
    usual = ("[fleet]\nhosts = a, b\nself = a\n" + section("p", "udp", warm="no", rate="1M") + IDLE
             + schedule("s", size="1K,2K", path="p"))
    daemon = start(usual)

    def hash_of(config):
        daemon.reload(config)
        assert "reload_error" not in daemon.status()
        return daemon.status()["fleet"]["config"]
    alike = [usual, "# note\n" + usual.replace(" = ", "=").replace("\n", "\r\n\r\n"),
             usual.replace("self = a", "self = b"), usual.replace("rate = 1M", "rate = 1000k"),
             IDLE + usual.replace(IDLE, ""), usual.replace("1K,2K", "1K, 2K"),
             usual.replace("warm = no", "warm = no\ntx_address = 127.0.0.9\nstreams = 1")]
    assert len(set(map(hash_of, alike))) == 1
    other = [usual, usual.replace("a, b", "b, a"), usual.replace("rate = 1M", "rate = 2M"),
             usual.replace("1K,2K", "1K"), usual.replace(IDLE, ""),
             usual + "[daemon]\nretention = 1d\n", usual.replace("udp", "tcp")]
    assert len(set(map(hash_of, other))) == len(other)


def test_without_a_fleet_the_hosts_are_this_one_and_its_peers(start):
    receiver = start(section("a", "udp", warm="no"))
    sender = start(section("a", "udp", peer=receiver.url) + IDLE)
    assert {name: host["up"] for name, host in hosts_of(sender).items()} == {
        sender.status()["fleet"]["self"]: True, receiver.url: True}
    (group,) = sender.get("/api/v1/targets")
    assert group["targets"] == [f"127.0.0.1:{daemon.port}" for daemon in (sender, receiver)]


def test_prometheus_finds_every_host_through_one(fleet, cleanup, tmp_path):
    config = fleet.config(3, IDLE)
    for number in range(2):
        fleet.start(number, config)
    prometheus = start_prometheus(cleanup, tmp_path, f"{address(1)}:{fleet.port}", discover=True)

    def scraped():
        return {each["metric"]["instance"]: each["value"][1]
                for each in prometheus.get("/api/v1/query?query=up")["data"]["result"]}
    expected = {f"{address(number)}:{fleet.port}": up for number, up in enumerate("110")}
    wait_for(lambda: scraped() == expected, "every host to be scraped", pause=0.5)


def test_a_host_that_never_came_up_is_gone_since_it_was_first_missed(fleet):
    daemon = fleet.start(0, fleet.config(2))
    first = daemon.get(FLEET)
    later = wait_for(lambda: (report := daemon.get(FLEET))["time"] != first["time"] and report,
                     "another round", pause=0.5)
    assert [fault["began"] for fault in later["faults"]] == [first["faults"][0]["began"]]


def test_a_killed_daemon_is_one_fault_which_outlasts_restarts(fleet):
    """The first host is older, so the second answers for all."""
    config = fleet.config(5, RING.replace("next:1", address(4)))
    asked = fleet.stand_in(0, older)
    *senders, killed = [fleet.start(number, config) for number in range(1, 5)]
    for sender in senders:
        sender.wait_state("ring", "warm")
    killed.stop(signal.SIGKILL)

    labels = {"kind": "host", "place": address(4), "host": address(4), "symptom": "down"}
    scrapes = [sender.wait_metric("fault_open", 1, **labels) for sender in senders]
    for scrape in scrapes:
        assert scrape("fault_path", path="ring", peer=address(4), **labels) == 1
        assert len(scrape.find("fault_open")) == 1 and not scrape.find("link_suspect")
    assert sum(request.path.startswith("/api/v1/faults") for request in asked) >= len(senders)
    result = senders[2].cli("fleet", "--json", check=False)
    (fault,) = json.loads(result.stdout)["faults"]
    assert result.returncode == 1 and (fault["host"], fault["ended"]) == (address(4), None)
    assert fault["began"] == senders[0].get(FLEET)["faults"][0]["began"]

    fleet.start(4, config)
    for sender in senders:
        wait_for(lambda: not sender.status()["incidents"], "the path to recover")
    for sender in senders:
        sender.process.terminate()
    for number, sender in enumerate(senders, 1):
        sender.stop()
        again = fleet.start(number, config, state=sender.state)
    (past,) = again.get(f"{FLEET}?since=1h")["faults"]
    assert (past["host"], past["began"]) == (address(4), fault["began"])
    assert past["ended"] > past["began"] and len(past["paths"]) == len(senders)
    assert not again.get(FLEET)["faults"]
    assert "ended" in again.cli("fleet", "--since", "1h").stdout
