"""Names of hosts: one that moves, one that cannot be looked up, and one that two daemons have."""
import json
import socket
from pathlib import Path

import pytest

from harness.cluster import rail
from harness.daemon import section
from harness.support import wait_for

TO_NODE2 = rail(0, "udp", peer="node2")


def move(hosts, old, new):
    """In place, since each host has this very file mounted."""
    file = hosts.folder / "hosts"
    file.write_text(file.read_text().replace(old, new))


def conflict(node):
    return node.status()["fleet"].get("name_conflict", "")


@pytest.mark.parametrize("old_host", ["is gone", "refuses"])
def test_a_path_follows_its_peer_s_name_at_the_next_try(cluster, old_host):
    hosts = cluster(3)
    names = ["rail0", "b", "c"]
    paths = "".join(rail(0, "udp", name=name, peer="node2") for name in names)
    first, second, _ = (host.start(hosts.config(paths, f"self = node{min(host.number, 2)}"))
                        for host in hosts.hosts)
    first.wait_ready()
    if old_host == "is gone":
        move(hosts, "10.100.0.2 node2", "10.100.0.3 node2")
        hosts.hosts[1].plug("admin", "down")
    else:
        second.reload(hosts.config(rail(0, name="other", warm="no")))
        wait_for(lambda: all("has no [path" in (first.path(name)["error"] or "") for name in names),
                 "the refusals")
        move(hosts, "10.100.0.2 node2", "10.100.0.3 node2")
    before = {name: first.path(name)["restarts"] for name in names}
    for name in names:
        path = wait_for(lambda: (now := first.path(name))["state"] == "warm"
                        and now["rx"].get("address") == "10.101.0.3" and now, "the new host")
        # One try may be under way as the name moves, and one may find a connection that is left.
        assert path["restarts"] - before[name] <= 3


def silence_name_server(hosts, host, cleanup):
    """Each lookup that the hosts file does not answer hangs for over two minutes."""
    with host.namespace.entered():
        cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", 53))
    (hosts.folder / "resolv.conf").write_text(
        "nameserver 127.0.0.1\noptions timeout:30 attempts:5\n")
    host.prefix += ("sh", "-c", 'mount --bind "$0" /etc/resolv.conf && exec "$@"',
                    hosts.folder / "resolv.conf")


def hanging_lookups(node):
    """Each has a socket that is connected to port 53."""
    sockets = Path(f"/proc/{node.status()['pid']}/net/udp").read_text().splitlines()
    return sum(line.split()[2].endswith(":0035") for line in sockets)


@pytest.mark.parametrize("names, lookups", [(1, 1), (20, 16)])
def test_lookups_that_hang_are_bounded_and_are_not_a_frozen_peer(cluster, cleanup, names, lookups):
    hosts = cluster(1)
    silence_name_server(hosts, hosts.hosts[0], cleanup)
    node = hosts.hosts[0].start("".join(
        rail(0, "udp", name=f"p{i}", peer=f"http://gone{i % names}:9797") for i in range(20)))
    wait_for(lambda: all(path["restarts"] for path in node.status()["paths"]), "a second try")
    assert hanging_lookups(node) == lookups
    for path in node.status()["paths"]:
        assert path["error"].endswith("the name server does not answer")
    node.stop()


def test_a_peer_keeps_its_address_while_the_name_server_hangs(cluster, cleanup):
    hosts = cluster(2)
    silence_name_server(hosts, hosts.hosts[0], cleanup)
    first, second = hosts.start(rail(0, "udp"))
    move(hosts, "10.100.0.2 node2", "")
    second.stop()
    first.wait_state("rail0", "failed")
    wait_for(lambda: hanging_lookups(first), "a lookup")
    hosts.hosts[1].start(hosts.config(rail(0, "udp", warm="no")))
    first.wait_state("rail0", "warm")
    assert hanging_lookups(first) == 1


def test_two_senders_with_one_name_are_told_by_their_peer_until_one_is_mended(cluster):
    hosts = cluster(3)
    nodes = [host.start(hosts.config(TO_NODE2, f"self = {name}"))
             for host, name in zip(hosts.hosts, ("node1", "node2", "node1"))]
    cause = "two daemons call themselves node1, at 10.100.0.1 and 10.100.0.3"
    for node in nodes:
        wait_for(lambda: cause in conflict(node), cause)
        result = node.cli("check", check=False)
        assert result.returncode == 1 and cause in result.stdout
        assert node.metrics()("name_conflict") == 1 and cause in node.cli("status").stdout
    nodes[2].reload(hosts.config(TO_NODE2))
    for node in nodes:
        wait_for(lambda: node.metrics()("name_conflict") == 0, "the conflict to end")
        assert node.log().count(cause) == 1


def test_a_self_that_was_copied_to_all_hosts_is_noticed_on_each(cluster):
    for node in cluster(2).start(rail(0, "udp"), "self = node1"):
        assert "the daemon of node2, at 10.100.0.2, calls itself node1" in conflict(node)


def test_a_peer_by_url_is_noticed_with_the_same_self_but_not_on_the_same_host(start):
    for fleet, expected in (("", ""), ("[fleet]\nself = twin\n", "call themselves twin")):
        receiver = start(fleet + section("a", "udp", warm="no"))
        sender = start(fleet + section("a", "udp", peer=receiver.url))
        for daemon in (receiver, sender):
            assert expected in conflict(daemon) and bool(expected) == bool(conflict(daemon))


def test_a_restart_and_a_private_daemon_are_no_conflict(cluster):
    hosts = cluster(2)
    first, second = hosts.start(rail(0, "udp"))
    first.wait_metric("path_received_messages_total", 300)
    first.stop()
    first = hosts.hosts[0].start(hosts.config(rail(0, "udp")))
    private = first.cli("sweep", "--standalone", "--config", first.config_file, "--rate=1M",
                        "--repeats=1", "--duration=3s", "--json", check=False)
    assert json.loads(private.stdout)["state"] == "done"
    first.wait_metric("path_received_messages_total", 300)
    assert "call themselves" not in first.log() + second.log()
