"""Reloads, stops, sweeps and pauses, at either end, break no run and lose no message."""
import os
import re
import signal
import time

import pytest

from harness.cluster import rail
from harness.support import wait_for

NAMES = ("udp", "tcp")


def paths(**keys):
    return "".join(rail(0, name, name=name, rate="40Mbit", **keys) for name in NAMES)


def wait_flowing(*nodes):
    for node in nodes:
        for name in NAMES:
            node.wait_state(name, "warm")


def wait_left(node, cause, times=1):
    line = f"resting for the peer: {cause}"
    wait_for(lambda: node.log().count(line) == times * len(NAMES), cause)


def troubles(node):
    return re.findall(r"path .*: (?:failed|stalled): .*", node.log())


def harm(node):
    """A host that starts before its peer has some to begin with."""
    return troubles(node), [(path["lost_messages"], path["restarts"])
                            for path in node.status()["paths"]]


def events(node):
    """Oldest first."""
    return [(each["kind"], each.get("peer") or each.get("by"), bool(each["ended"]))
            for each in reversed(node.get("/api/v1/events")["events"])]


def outages(node):
    return node.get("/api/v1/incidents?kind=down")["incidents"]


def test_reloads_sweeps_and_pauses_at_either_end_harm_no_path(cluster):
    hosts = cluster(2)
    nodes = first, second = hosts.start(paths(rx_port=7000))
    before = [harm(node) for node in nodes]
    second.reload(hosts.config(paths(rx_port=7100)))
    wait_left(first, "a reload changed what it serves")
    wait_flowing(*nodes)
    assert [path["rx"]["port"] for path in first.status()["paths"]] == [7100, 7100]
    assert events(first) == [("reload", "node2", True)]

    for node in nodes:
        node.config_file.write_text(hosts.config(paths(rx_port=7200, streams=2)))
    for node in nodes:
        node.process.send_signal(signal.SIGHUP)
    wait_for(lambda: all(path["rx"].get("port") == 7200 for node in nodes
                         for path in node.status()["paths"]), "both reloads")
    wait_flowing(*nodes)
    first.sweep(path="udp", rate="1M")
    wait_flowing(*nodes)
    assert events(second)[-1] == ("sweep", "node1", True)
    first.pause(), first.resume()
    wait_flowing(*nodes)
    assert [harm(node) for node in nodes] == before
    assert not any(map(outages, nodes))


def test_a_peer_that_stops_lets_every_message_arrive_and_then_is_missed(cluster):
    hosts = cluster(2)
    first, second = hosts.start(paths(peer="node2"))
    second.stop()
    wait_left(first, "its daemon stops")
    for name in NAMES:
        path = first.wait_state(name, "failed")
        assert (path["peer_up"], path["failure"]["kind"]) == (False, "peer_unavailable")
        assert path["received_messages"] == path["sent_messages"] > 0 == path["lost_messages"]
    assert all("cannot reach the daemon" in line for line in troubles(first))
    assert events(first) == [("peer_restart", "node2", False)]

    # Senders that a pause has sent away hold no end, and are told all the same.
    second = hosts.hosts[1].start(hosts.config(paths(peer="node2")))
    wait_flowing(first)
    assert events(first) == [("peer_restart", "node2", True)]
    second.pause()
    for name in NAMES:
        first.wait_state(name, "peer_paused")
    second.stop()
    wait_left(first, "its daemon stops", times=2)
    second = hosts.hosts[1].start(hosts.config(paths(peer="node2")))
    second.resume()
    wait_flowing(first)
    assert not outages(first)

    second.stop(signal.SIGKILL)
    wait_for(lambda: len(outages(first)) == len(NAMES), "both paths to be down", patience=10)
    assert events(first) == [("peer_restart", "node2", True)] * 2


@pytest.mark.punctual
def test_a_frozen_sender_holds_a_stop_up_only_briefly_and_a_second_signal_not_at_all(cluster,
                                                                                     cleanup):
    hosts = cluster(3)
    first, patient, hurried = hosts.start(rail(0, peer="next:2"))
    os.kill(first.pid, signal.SIGSTOP)
    cleanup.callback(os.kill, first.pid, signal.SIGCONT)
    began = time.monotonic()
    for node, how in (patient, signal.SIGTERM), (hurried, signal.SIGTERM), (hurried, signal.SIGINT):
        node.process.send_signal(how)
    assert hurried.process.wait(5) == 0 and patient.process.poll() is None
    assert patient.process.wait(5) == 0 and time.monotonic() - began > 2
    assert "fallen silent" not in patient.log()
