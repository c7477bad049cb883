"""hosts_file and hosts_dns: a fleet whose hosts come and go."""
import os

import pytest

from harness.cluster import rail
from harness.loopback_fleet import RING, LoopbackFleet, address
from harness.support import BUILD, run, wait_for

pytestmark = pytest.mark.punctual


@pytest.fixture
def fleet(tmp_path, cleanup):
    return LoopbackFleet(tmp_path, cleanup)


def lines(*numbers):
    return "".join(address(number) + "\n" for number in numbers)


def known(daemon):
    return daemon.status()["fleet"].get("hosts")


def trouble(daemon):
    return daemon.status()["fleet"].get("hosts_error", "")


def wait_peers(daemon, *peers):
    wait_for(lambda: [(path["peer"], path["state"]) for path in daemon.status()["paths"]]
             == [(peer, "warm") for peer in peers], f"warm paths to {peers}")


def test_a_change_restarts_only_its_paths_and_is_no_incident(fleet, tmp_path):
    """Each host has its own copy, and the one that leaves is the last to learn of it."""
    files = [tmp_path / f"hosts{number}" for number in range(4)]
    for file in files:
        file.write_text(lines(0, 1, 2))
    daemons = [fleet.start(number, fleet.config(f"hosts_file = {file}"))
               for number, file in enumerate(files)]
    for number in range(3):
        wait_peers(daemons[number], address((number + 1) % 3))
    assert not daemons[3].status()["paths"] and "is not among" in trouble(daemons[3])
    workers = [daemons[0].path("ring")[end]["pid"] for end in ("tx", "rx")]

    for number in (3, 1, 0, 2):
        files[number].write_text(lines(0, 1, 3))
        wait_for(lambda: address(3) in known(daemons[number]), "the new list")
    wait_peers(daemons[1], address(3))
    wait_peers(daemons[3], address(0))
    wait_peers(daemons[2])
    daemons[0].reload(daemons[0].config_file.read_text())
    assert [daemons[0].path("ring")[end]["pid"] for end in ("tx", "rx")] == workers
    assert len({daemon.status()["fleet"]["config"] for daemon in daemons}) == 1
    for daemon in daemons:
        assert not daemon.get("/api/v1/incidents")["incidents"]


def test_a_file_that_is_no_list_keeps_the_last(fleet, tmp_path):
    file = tmp_path / "hosts"
    daemon = fleet.start(0, fleet.config(f"hosts_file = {file}", RING + "warm = no\n"))
    assert "No such file" in trouble(daemon) and not known(daemon)
    assert daemon.request("GET", "/api/v1/targets").status == 503
    file.write_bytes(b"\xef\xbb\xbf# rack 1\r\n\r\n127.0.1.[1-2] # new\r\n 127.0.1.30 slots=8\r\n"
                     b"127.0.1.1\r\n")
    hosts = "127.0.1.1,127.0.1.2,127.0.1.30"
    wait_for(lambda: known(daemon) == hosts, "the hosts")
    assert not trouble(daemon) and daemon.metrics()("fleet_hosts_success") == 1

    for text, cause in (("", "lists no host"), ("127.0.1.1\n127.0.1.[2-", "hosts:2: '[2-' lacks"),
                        ("127.0.1.[1-2]\n127.0.1.3", "half written"),
                        ("127.0.1.1 node1\n", "only one of the two"), (None, "No such file")):
        file.unlink() if text is None else file.write_text(text)
        wait_for(lambda: cause in trouble(daemon), cause)
        assert known(daemon) == hosts and trouble(daemon) in daemon.log()
        assert [daemon.metrics()(name) for name in ("fleet_hosts", "fleet_hosts_success")] == [3, 0]
    assert "the last list is kept" in daemon.cli("status").stdout
    assert daemon.cli("check", check=False).returncode == 1
    checked = run(BUILD / "warmwired", "--check", "--config", daemon.config_file, check=False)
    assert checked.returncode == 2 and "No such file" in checked.stderr


def test_a_file_that_hangs_stops_neither_the_daemon_nor_its_exit(fleet, tmp_path, cleanup):
    file = tmp_path / "hosts"
    os.mkfifo(file)
    cleanup.callback(os.close, os.open(file, os.O_RDWR))
    daemon = fleet.start(0, fleet.config(f"hosts_file = {file}"))
    assert not known(daemon) and daemon.get("/api/v1/fleet")["hosts"][0]["up"]
    daemon.stop()


@pytest.mark.parametrize("keys", ["hosts = a\nhosts_file = /b", "hosts_dns = a\nhosts_file = /b",
                                  "hosts_dns = a\nhosts = b"])
def test_there_is_one_list(tmp_path, keys):
    (tmp_path / "conf").write_text(f"[fleet]\n{keys}\n")
    result = run(BUILD / "warmwired", "--check", "--config", tmp_path / "conf", check=False)
    assert result.returncode == 2 and "only one of hosts, hosts_file and" in result.stderr


def test_the_addresses_of_a_name_are_the_hosts(cluster):
    hosts = cluster(2)
    names = hosts.folder / "hosts"
    others = names.read_text()
    names.write_text(others + "10.100.0.10 all\n10.100.0.2 all\nfd00::2 all\n10.100.0.1 all\n")
    (hosts.folder / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    (hosts.folder / "host.conf").write_text("multi on\n")
    for host in hosts.hosts:
        host.prefix += ("env", f"RESOLV_HOST_CONF={hosts.folder}/host.conf", "sh", "-c",
                        'mount --bind "$0" /etc/resolv.conf && exec "$@"',
                        hosts.folder / "resolv.conf")
    first, second = (host.start(f"[daemon]\ntoken_file = {hosts.token_file}\n[fleet]\n"
                                f"hosts_dns = all\n{rail(0, 'udp')}") for host in hosts.hosts)
    listed = "10.100.0.1,10.100.0.2,10.100.0.10"
    wait_peers(first, "10.100.0.2")
    assert known(second) == listed and second.status()["fleet"]["self"] == "10.100.0.2"
    names.write_text(others)
    wait_for(lambda: "cannot look up all" in trouble(first), "the failure")
    assert known(first) == listed and first.path("rail0")["state"] == "warm"
    names.write_text(others + "10.100.0.2 all\n10.100.0.1 all\n")
    wait_peers(second, "10.100.0.1")
    wait_for(lambda: not trouble(first), "the name to be back")
