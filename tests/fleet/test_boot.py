"""A daemon that starts before its host has an address, or a name."""
import json

import pytest

from harness.cluster import rail
from harness.daemon import IDLE, schedule
from harness.support import BUILD, need_root, run, wait_for


@pytest.mark.parametrize("address, listen", [("10.77.0.1", "10.77.0.1:9797"),
                                             ("fd77::1", "[fd77::1]:9797")])
def test_an_address_is_served_when_it_appears(start, namespace, address, listen):
    host = namespace()
    daemon = start(IDLE, ready=False, listen=listen, prefix=host.prefix)
    assert f"this host has no address {address};" in daemon.log()
    host.ip(f"address add {address} dev lo")
    answer = wait_for(lambda: host.run(BUILD / "warmwire", "--url", f"http://{listen}", "status",
                                       "--json", check=False).stdout, "an answer")
    assert json.loads(answer)["pid"] == daemon.pid


def wait_ring(nodes, names):
    wait_for(lambda: [[(path["peer"], path["state"]) for path in node.status()["paths"]]
                      for node in nodes] == [[(name, "warm")] for name in names[::-1]], "the ring")
    assert [node.status()["fleet"]["self"] for node in nodes] == names
    wait_for(lambda: not nodes[0].metrics().find("incident_open", peer="next:1"), "no incident")


def test_a_host_finds_itself_by_an_address_that_comes_late(cluster):
    hosts = cluster(2)
    late = hosts.hosts[0].namespace
    late.ip("address flush dev admin")
    nodes = [host.start(f"[daemon]\ntoken_file = {hosts.token_file}\n[fleet]\n"
                        f"hosts = 10.100.0.[1-2]\n{rail(0, 'udp')}") for host in hosts.hosts]
    assert "is not among the hosts" in nodes[0].wait_state("rail0", "failed")["error"]
    late.ip("address add 10.100.0.1/24 dev admin")
    wait_ring(nodes, ["10.100.0.1", "10.100.0.2"])


def test_a_host_finds_itself_by_a_name_that_comes_late(cluster):
    hosts = cluster(2)
    late = hosts.hosts[0]
    late.prefix = (*late.prefix[:-1], "localhost")
    nodes = hosts.start(rail(0, "udp"), ready=False)
    assert nodes[0].status()["fleet"]["self"] == "localhost"
    run("nsenter", "--uts", f"--target={nodes[0].pid}", "hostname", "node1")
    wait_ring(nodes, ["node1", "node2"])


def test_a_host_finds_itself_by_any_spelling_of_its_address(namespace, tmp_path):
    host, config = namespace(), tmp_path / "conf"
    config.write_text(f"[fleet]\nhosts = fd77:0::[01-16]\n{IDLE}")
    for address, found in (("fd77::17", False), ("fd77::2", True)):
        host.ip(f"address add {address} dev lo")
        said = host.run(BUILD / "warmwired", "--check", "--config", config).stdout
        assert ("is not among the hosts" not in said) == found


def test_a_host_in_no_list_takes_a_name_that_comes_late(start):
    """Or all such hosts would raise WarmwireNameConflict, and sweep at one moment."""
    def named(name):
        return start(config, prefix=("unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"',
                                     name))

    def due(daemon):
        return daemon.status()["schedules"][0]["next"]

    need_root()
    config = IDLE + schedule("rare", every="30d")
    late, punctual = named("localhost.localdomain"), named("node7")
    assert due(late) != due(punctual)
    run("nsenter", "--uts", f"--target={late.pid}", "hostname", "node7")
    wait_for(lambda: late.metrics().find("host_info", host="node7"), "the name")
    # The schedules look once a minute, and at a reload.
    late.reload(config)
    wait_for(lambda: due(late) == due(punctual), "the time that goes with the name")
