"""What takes the watch minutes to show."""
import sys
import time

import pytest

from harness.cluster import rail
from harness.incidents import incidents, kinds, seconds, wait_incident
from harness.network import Link
from harness.support import Process, kept_off_its_cpu, usable_cpus, wait_for

SOUND_SECONDS = 600


@pytest.mark.punctual
def test_default_paths_show_a_queue_a_starved_receiver_and_loss_a_minute_after_they_are_warm(
        namespace, start, cleanup):
    queued, starved, lossy = (Link(namespace(), namespace(), namespace()) for _ in range(3))
    # A wire loses single packets. With TSO the firewall would drop a burst, every few seconds.
    lossy.tx.run("ethtool", "-K", "va", "tso", "off")
    daemon = start("".join(link.section(f"{name}-{transport}", transport)
                           for name, link in (("queued", queued), ("starved", starved))
                           for transport in ("udp", "tcp")) + lossy.section("lossy", "tcp"))
    wait_for(lambda: all(path["state_seconds"] > 60 for path in daemon.status()["paths"]),
             "a minute", patience=120)
    began = time.time()
    cleanup.enter_context(queued.queue(0.02, megabits=50))
    lossy.rx.filter("meta l4proto tcp numgen random mod 50 0 drop")
    for transport in "udp", "tcp":
        cleanup.enter_context(kept_off_its_cpu(daemon.path(f"starved-{transport}")["rx"]["pid"]))
    for kind, path in (("latency", "queued-udp"), ("latency", "queued-tcp"),
                       ("host_delay", "starved-udp"), ("host_delay", "starved-tcp"),
                       ("retransmits", "lossy")):
        incident = wait_incident(daemon, kind, path=path)
        print(f"{path}: {incident['summary']}, after {seconds(incident['detected']) - began:.1f} s")
        assert seconds(incident["detected"]) < began + 35
    wait_for(lambda: time.time() > began + 60, "a minute more", patience=120)
    for path in "starved-udp", "starved-tcp", "lossy":
        assert "latency" not in kinds(daemon, path=path)


def test_sound_paths_raise_no_false_alarm_in_ten_minutes_of_all_that_hosts_do(cluster, cleanup):
    def config(rate):
        keys = {"rate": rate, "size": None, "tx_cpus": None, "rx_cpus": None, "poll": None}
        return fleet.config(rail(0, "udp", name="udp", **keys) + rail(0, "tcp", name="tcp", **keys))

    def sweep(_):
        nodes[0].sweep(duration="2s", repeats=2)

    def pause(turn):
        nodes[turn % 2].pause()
        time.sleep(3)
        nodes[turn % 2].resume()

    def reload(turn):
        for node in nodes:
            node.reload(config("12M" if turn % 2 else "10M"))

    def restart(turn):
        nodes[1].stop()
        time.sleep(turn % 3 * 2)
        nodes[1] = fleet.hosts[1].start(config("10M"))

    fleet = cluster(2)
    nodes = [host.start(config("10M")) for host in fleet.hosts]
    for _ in range(2 * len(usable_cpus())):
        cleanup.enter_context(Process(sys.executable, "-c", "import time\nend = time.time() + "
                                      f"{SOUND_SECONDS + 200}\nwhile time.time() < end: pass"))
    deadline, turn = time.monotonic() + SOUND_SECONDS, 0
    while time.monotonic() < deadline:
        for action in sweep, pause, reload, restart:
            time.sleep(25)
            action(turn)
        turn += 1
    for node in nodes:
        node.wait_ready()
        found = [each for each in incidents(node) if each["kind"] != "regressed"]
        print(*(f"{each['kind']}, {each['blame']}: {each['summary']}" for each in found), sep="\n")
        assert not [each for each in found
                    if each["kind"] in ("down", "latency") or each["blame"] in ("link", "fabric")]
    recorded = {event["kind"] for event in nodes[0].get("/api/v1/events")["events"]}
    assert {"sweep", "pause", "reload", "peer_restart"} <= recorded
