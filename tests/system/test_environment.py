"""The settings that a sweep records of its ports, against the tools that make them."""
import json

from harness.cluster import Cluster, rail
from harness.daemon import section
from harness.nic import Nics
from harness.settings import changes, ethtool, offloads, recorded, sysctls
from harness.support import run, wait_for

TCP = ("tcp_congestion_control", "tcp_rmem", "tcp_wmem")
CORE = ("rmem_default", "rmem_max", "wmem_default", "wmem_max")


def tc(place, *commands):
    place.run("tc", "-batch", "-", input="\n".join(commands))


def truth(place, device):
    return {**offloads(place.run, device), **sysctls(place.run, "ipv4", *TCP),
            **sysctls(run, "core", *CORE)}


def test_each_end_has_the_settings_of_its_own_namespace(start, link, tmp_path):
    daemon = start(link.section("a", "tcp", warm="no", rate="10M"))
    link.tx.tune({"ipv4/tcp_congestion_control": "reno", "ipv4/tcp_wmem": "4096 20000 3000000"})
    first = daemon.sweep()
    link.tx.run("ethtool", "-K", "va", "tso", "off")
    link.rx.run("ethtool", "-K", "vb", "gro", "on")
    link.rx.tune({"ipv4/tcp_rmem": "4096 100000 5000000"})
    tc(link.tx, "qdisc add dev va root tbf rate 50mbit burst 64000 limit 1m")
    second = daemon.sweep()
    for place, device in (link.tx, "va"), (link.rx, "vb"):
        settings, channels = recorded(second, device), ethtool(place.run, "-l", device)
        assert truth(place, device).items() <= settings.items()
        assert settings["channels"] == f"rx {channels['RX']} tx {channels['TX']} combined 0"
        assert not settings.keys() & {"rings", "pause", "pfc", "rx coalescing"}
    assert changes(tmp_path, first, second) == {
        "qdisc of va": ("noqueue", "tbf rate 50Mbit burst 64.0 kB limit 1M"),
        "tso of va": ("on", "off"), "gro of vb": ("off", "on"),
        "tcp_rmem of vb": (recorded(first, "vb")["tcp_rmem"], "4096 100000 5000000")}

    for port in first["host"]["ports"]:
        del port["settings"]
    assert changes(tmp_path, first, second) == changes(tmp_path, second, first) == {}


def test_a_tree_of_qdiscs_is_the_same_with_other_handles_and_counts(start, link):
    daemon = start(link.section("a", "udp", warm="no", rate="1M"))

    def qdisc(*commands):
        tc(link.tx, *commands)
        return recorded(daemon.sweep(), "va")["qdisc"]

    def tree(root, fast, slow):
        return (f"qdisc add dev va root handle {root}: htb default {fast}",
                f"class add dev va parent {root}: classid {root}:1 htb rate 40gbit",
                *(f"class add dev va parent {root}:1 classid {root}:{minor} htb rate {rate} "
                  "ceil 1gbit" for minor, rate in sorted([(fast, "900mbit"), (slow, "10mbit")])),
                f"qdisc add dev va parent {root}:{fast} pfifo limit 77")

    words = ("htb (class rate 40Gbit ceil 40Gbit (class rate 10Mbit ceil 1Gbit, "
             "class rate 900Mbit ceil 1Gbit (pfifo limit 77)))")
    assert qdisc(*tree(1, 2, 3)) == words
    assert qdisc("qdisc del dev va root", *tree(9, 8, 7)) == words

    many = [f"class add dev va parent 9:1 classid 9:{n} htb rate {n}mbit" for n in range(10, 60)]
    long = qdisc(*many)
    assert len(long) < 450 and qdisc(many[-1].replace("add", "change") + " ceil 1gbit") != long
    assert qdisc("qdisc del dev va root", "qdisc add dev va clsact") == "noqueue"
    assert recorded(daemon.sweep(), "va")["ingress qdisc"] == "clsact"


def test_coalescing_is_what_was_set(start, link):
    """Of the devices that a test can make, only a tap has any. This one leads nowhere."""
    link.tx.batch(["address flush dev va", "tuntap add tap0 mode tap",
                   "address add 10.77.0.1/24 dev tap0", "link set tap0 up"])
    link.tx.run("ethtool", "-C", "tap0", "rx-frames", "12")
    sweep = start(link.section("a", "udp", warm="no", rate="1M")).sweep()
    assert recorded(sweep, "tap0")["rx coalescing"] == "usecs 0 frames 12"


def test_a_path_on_loopback_has_those_of_its_namespace(start, namespace, tmp_path):
    place = namespace()
    daemon = start(section("a", "tcp", warm="no", rate="10M", tx_netns=place.name,
                           rx_netns=place.name) + section("b", "tcp", warm="no", rate="10M"))
    before = daemon.sweep()
    place.tune({"ipv4/tcp_congestion_control": "reno"})
    after = daemon.sweep()
    usual = sysctls(run, "ipv4", *TCP)["tcp_congestion_control"]
    for index, expected in enumerate([{"tcp_congestion_control of lo": (usual, "reno")}, {}]):
        assert changes(tmp_path, *({**sweep, "cells": [sweep["cells"][index]]}
                                   for sweep in (before, after))) == expected


def test_a_peer_tells_its_own(tmp_path, cleanup, namespace):
    cluster = Cluster(tmp_path, cleanup, 2)
    near, _ = cluster.start(rail(0, warm="no"))
    far = cluster.hosts[1].namespace
    far.tune({"ipv4/tcp_congestion_control": "reno"})
    far.run("ethtool", "-K", "rail0", "gso", "off")
    tc(far, "qdisc add dev rail0 root bfifo limit 64k")
    sweep = near.sweep()
    theirs, ours = recorded(sweep, "rail0", "node2"), recorded(sweep, "rail0")
    assert truth(far, "rail0").items() <= theirs.items()
    assert truth(cluster.hosts[0].namespace, "rail0").items() <= ours.items()
    assert (ours["qdisc"], theirs["qdisc"]) == ("noqueue", "bfifo limit 64K")


def test_a_nic_is_asked_once_a_sweep_and_its_module_is_the_one_plugged_in(start, namespace,
                                                                          tmp_path):
    nics, far = Nics(tmp_path, namespace()), namespace()
    port = nics.add("eth0")
    port.module(serial="FIRST")
    port.pfc(3, 5)
    nics.home.batch([f"link set veth0 netns {far.name}", "address add 10.77.0.1/24 dev eth0",
                     "link set eth0 up"])
    far.batch(["address add 10.77.0.2/24 dev veth0", "link set veth0 up"])
    daemon = nics.start(start, nics.config().replace("module_interval = 1s", "module_interval = 1h")
                        + section("a", "udp", rate="1M", rx_netns=far.name, rx_address="10.77.0.2"))
    with nics.home.entered():
        wait_for(port.module_readings, "the module")
        assert not port.requests("dcb")
        port.module(serial="SECOND")
        port.facts(carrier_changes=2)
        (facts,) = (each for each in daemon.sweep(repeats=2)["host"]["ports"]
                    if each["device"] == "eth0")
    assert len(port.requests("dcb")) == 1
    assert facts["module"] == {"vendor": "Stand-in", "part": "QSFP56", "serial": "SECOND"}
    shown = json.loads(run(*nics.prefix, "dcb", "-j", "pfc", "show", "dev", "eth0").stdout)
    assert [priority for priority, on in enumerate(shown["prio_pfc"]) if on] == [3, 5]
    assert facts["settings"]["pfc"] == "priority 3 5"
