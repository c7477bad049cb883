"""Whose delay a round trip is, and the class that arrives, against faults that are really made."""
import pytest

from harness.network import Link
from harness.support import kept_off_its_cpu, wait_for

pytestmark = pytest.mark.punctual

PARTS = ("network_rtt", "host_delay")
KINDS = {
    "udp": {"rate": "1M"},
    "udp-bundled": {"rate": "1M", "size": 100, "rx_address": "fd77::2", "streams": 2},
    "tcp": {"rate": "4M"},
    "tcp-small": {"rate": "100k", "size": 300, "rx_address": "fd77::2", "streams": 2},
}


def slow_shares(daemon, names, echoes=24):
    """For each path and part, the share of its next stamped round trips that take over 10 ms."""
    def read():
        metrics = daemon.metrics()
        return {(name, part): [metrics(f"path_{part}_seconds_bucket", path=name, le=edge) or 0
                               for edge in ("0.01", "+Inf")] for name in names for part in PARTS}

    def after(before, more):
        def grown():
            now = read()
            return all(now[key][1] >= before[key][1] + more for key in now) and now
        return wait_for(grown, "stamped round trips", pause=0.2)

    first = after(read(), 2)
    last = after(first, echoes)
    return {key: 1 - (last[key][0] - first[key][0]) / (last[key][1] - first[key][1])
            for key in last}


def test_a_queue_is_the_network_s_and_a_thread_off_its_cpu_is_a_host_s(start, namespace, cleanup):
    links = {fault: Link(namespace(), namespace(), namespace())
             for fault in ("switch", "port", "receiver")}
    # Behind its own port's queue TCP holds requests back, and those are not split.
    paths = {f"{fault}-{kind}": (fault, kind) for fault in links for kind in KINDS
             if fault != "port" or kind.startswith("udp")}
    daemon = start("".join(links[fault].section(name, kind[:3], **KINDS[kind])
                           for name, (fault, kind) in paths.items())
                   + links["receiver"].section("unstamped", "tcp", copy="no"))
    cleanup.enter_context(links["switch"].queue())
    cleanup.enter_context(links["port"].queue(at_the_sender=True))
    for kind in KINDS:
        cleanup.enter_context(kept_off_its_cpu(daemon.path(f"receiver-{kind}")["rx"]["pid"]))
    shares = slow_shares(daemon, paths)
    for name, (fault, _) in paths.items():
        network, hosts = (shares[name, part] for part in PARTS)
        if fault == "receiver":
            assert network < 0.1 and hosts > 0.4, name
        else:
            assert network > 0.8 and hosts < 0.4, name
    assert not daemon.metrics().find("path_network_rtt_seconds_count", path="unstamped")


def test_a_class_that_is_rewritten_on_the_way_is_an_incident(start, namespace):
    rewritten, kept = Link(namespace(), namespace()), Link(namespace(), namespace())
    rewritten.tx.filter("ip dscp set 10; ip6 dscp set 12", hook="postrouting")
    families = {"v4": "10.77.0.2", "v6": "fd77::2"}
    daemon = start("".join(
        link.section(f"{name}-{family}", "udp", rate="1M", dscp=26, rx_address=address)
        for name, link in (("rewritten", rewritten), ("kept", kept))
        for family, address in families.items()))

    def remarked(query=""):
        return {each["path"]: (each["value"], each["usual"])
                for each in daemon.get(f"/api/v1/incidents?kind=remarked{query}")["incidents"]}

    wait_for(lambda: len(remarked()) >= 2, "both incidents")
    assert remarked() == {"rewritten-v4": (10, 26), "rewritten-v6": (12, 26)}
    rewritten.tx.filter(None)
    wait_for(lambda: not remarked("&open=yes"), "their end")
    assert len(remarked()) == 2
