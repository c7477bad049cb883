"""Two emulated e1000 ports on one cable, under the shipped units."""
import functools
import json
import re
from pathlib import Path

import pytest

from harness import sysfs
from harness.client import Client, value
from harness.settings import ethtool, offloads, recorded, sysctls
from harness.support import run, wait_for
from harness.system import CONFIG, install, systemctl

PACED = {"rate": "20Mbit", "duration": "1s"}


def loopback(*arguments, **options):
    return run("warmwire", "loopback", *arguments, **options)


def ip(words):
    return run("ip", *words.split()).stdout


def plug(state):
    with Path("/dev/vport0p1").open("w") as monitor:
        monitor.write(f"set_link nic0 {state}\nset_link nic1 {state}\n")


def ethtool_counter(netns, device, name):
    listing = run("ip", "netns", "exec", netns, "ethtool", "-S", device).stdout
    return int(re.search(rf" {name}: (\d+)", listing)[1])


@pytest.fixture(scope="module", autouse=True)
def ports():
    install()
    run("modprobe", "-a", "e1000", "8021q")
    # Names whose order is not that of the slots.
    for slot, name in (("11", "left"), ("10", "right")):
        link, = Path(f"/sys/bus/pci/devices/0000:00:{slot}.0/net").iterdir()
        ip(f"link set {link.name} name {name}")


@pytest.fixture
def serve(cleanup):
    def start(config):
        CONFIG.write_text(config)
        cleanup.callback(lambda: print(run("journalctl", "-n", "40", "-u", "warmwire").stdout))
        cleanup.callback(systemctl, "stop", "warmwire")
        systemctl("start", "warmwire")
        daemon = Client(9797)
        daemon.wait_ready()
        return daemon
    return start


@pytest.fixture
def cable_config(cleanup):
    cleanup.callback(systemctl, "stop", "warmwire-loopback")
    systemctl("start", "warmwire-loopback")
    return loopback("status").stdout


def test_through_the_loopback_traffic_crosses_the_cable(cable_config, serve):
    assert "# right is in warmwire-a, with MTU 9000" in cable_config
    daemon = serve(cable_config)
    sweep = daemon.sweep(**PACED)
    assert {cell["transport"] for cell in sweep["cells"]} >= {"tcp", "udp"}
    for cell in sweep["cells"]:
        assert cell["wire"] == "crossed" and cell["status"] != "invalid", cell
        assert "foreign_traffic" not in cell["flags"]
        assert 1 < value(cell, "wire_bps") / value(cell, "throughput_bps") < 1.1
    assert [(port["driver"], port["speed_bps"])
            for port in sweep["host"]["ports"]] == [("e1000", 1e9)] * 2

    metrics = daemon.wait_metric("path_wire", 1, path="cable-udp", verdict="crossed")
    assert 10 < sum("left" in labels.values() for name, labels, _ in metrics.samples
                    if name.startswith("port_")) <= 60
    earlier = ethtool_counter("warmwire-b", "left", "rx_bytes")
    ours = daemon.wait_metric("port_phy_rx_bytes_total", earlier, device="left")
    assert ours("port_phy_rx_bytes_total", device="left") <= ethtool_counter("warmwire-b", "left",
                                                                             "rx_bytes")
    assert daemon.status()["sample_errors"] == {}


@pytest.mark.slow
def test_a_sweep_records_the_settings_of_a_real_driver(cable_config, serve, cleanup):
    near, far = (functools.partial(run, "ip", "netns", "exec", f"warmwire-{end}") for end in "ab")
    run("modprobe", "-a", "sch_netem", "sch_fq", "sch_fq_codel", "sch_cake", "sch_prio")
    far("ethtool", "-G", "left", "rx", "512")
    cleanup.callback(far, "ethtool", "-G", "left", "rx", "256")
    near("tc", "-batch", "-", input="\n".join(f"qdisc add dev right {words}" for words in (
        "root handle 1: prio bands 4", "parent 1:1 cake bandwidth 50mbit",
        "parent 1:2 fq limit 5000 maxrate 100mbit", "parent 1:3 fq_codel target 7ms noecn",
        "parent 1:4 netem delay 3ms 1ms loss 1.5% duplicate 2% reorder 3% corrupt 4% rate 40gbit")))
    daemon = serve(cable_config)
    sweep = daemon.sweep(path="cable-udp", rate="1Mbit")

    assert recorded(sweep, "right")["qdisc"] == (
        "prio (cake bandwidth 50Mbit, fq limit 5000 flow_limit 100 maxrate 100Mbit pacing, "
        "fq_codel limit 10240 target 7.00 ms interval 100 ms, netem limit 1000 delay 3.00 ms "
        "jitter 1.00 ms loss 1.5% duplicate 2% reorder 3% corrupt 4% rate 40Gbit)")
    pause = ethtool(far, "-a", "left")
    assert recorded(sweep, "left").items() >= {
        **offloads(far, "left"), **sysctls(run, "core", "rmem_max", "wmem_default"),
        "rings": f"rx 512 tx {ethtool(far, '-g', 'left')['TX']}",
        "pause": f"autoneg {pause['Autonegotiate']} rx {pause['RX']} tx {pause['TX']}"}.items()


@pytest.mark.slow
def test_a_pulled_cable_is_noticed_and_the_path_recovers(cable_config, serve, cleanup):
    daemon = serve(cable_config)
    sweep_id = daemon.submit(path="cable-udp", rate="5Mbit", duration="5s", repeats=1)
    wait_for(lambda: daemon.path("cable-udp")["state"] == "sweeping"
             and daemon.path("cable-udp")["tx"]["threads"], "the trial")
    cleanup.callback(plug, "on")
    plug("off")
    (cell,) = daemon.result(sweep_id)["cells"]
    assert "link_flap" in cell["flags"] or cell["status"] == "failed", cell
    wait_for(lambda: daemon.metrics()("port_up", device="left") == 0, "the port to be down")
    daemon.wait_state("cable-tcp", "stalled", "failed")

    plug("on")
    daemon.wait_ready()
    assert daemon.wait_metric("port_up", 1, device="left")("port_link_downs_total",
                                                           device="left") >= 1
    assert daemon.cell(path="cable-tcp", **PACED)["wire"] == "crossed"


@pytest.mark.slow
def test_a_vlan_is_judged_by_the_port_under_it(cable_config, serve):
    for netns, device, number in (("warmwire-a", "right", 1), ("warmwire-b", "left", 2)):
        ip(f"-n {netns} link add link {device} name tagged up type vlan id 7")
        ip(f"-n {netns} address add 10.251.0.{number}/24 dev tagged")
    daemon = serve(cable_config.replace("10.250.", "10.251."))
    sweep = daemon.sweep(path="cable-tcp", **PACED)
    assert sweep["cells"][0]["wire"] == "crossed"
    for port in sweep["host"]["ports"]:
        assert port["settings"]["qdisc"] == "noqueue" != port["settings"]["lower qdisc"]
        assert "rings" in port["settings"]
    for netns in ("warmwire-a", "warmwire-b"):
        ip(f"-n {netns} link delete tagged")


def test_without_namespaces_the_kernel_takes_a_short_cut(serve, cleanup):
    config = re.sub(r"(?m)^.x_netns.*\n", "", loopback("up", "--dry-run").stdout)
    for device, number in (("right", 1), ("left", 2)):
        cleanup.callback(ip, f"address flush dev {device}")
        ip(f"address add 10.250.0.{number}/24 dev {device}")
        ip(f"link set {device} up")
    daemon = serve(config)
    for cell in daemon.sweep(**PACED)["cells"]:
        assert (cell["wire"], cell["status"]) == ("not_crossed", "invalid"), cell
    daemon.wait_metric("path_wire", 1, path="cable-tcp", verdict="not_crossed")


def test_down_restores_what_was_there(cleanup):
    def state():
        return [(link["ifname"], link["mtu"], "UP" in link["flags"],
                 sorted((entry["local"], entry["prefixlen"], entry.get("broadcast"),
                         entry.get("metric"), entry.get("noprefixroute"))
                        for entry in link["addr_info"] if entry["scope"] == "global"))
                for link in json.loads(ip("-j address"))]
    cleanup.callback(ip, "address flush dev left")
    for change in ("link set right down", "link set left mtu 1400 up",
                   "address add 10.9.0.1/23 brd + dev left metric 300",
                   "address add fd09::1/64 dev left noprefixroute"):
        ip(change)
    before = state()
    assert "takes at most" in loopback("up", "left", "right", "--mtu", 60000, check=False).stderr
    assert "size = 1972" in loopback("up", "left", "right", "--mtu", 2000).stdout
    assert "left" not in ip("link") and loopback("up").returncode == 0
    loopback("down")
    assert state() == before and ip("netns list") == ""
    assert loopback("status", check=False).returncode == 1


def test_a_setup_that_was_deleted_by_hand_is_built_again(cleanup):
    cleanup.callback(loopback, "down")
    loopback("up", "left", "right")
    for netns in ("warmwire-a", "warmwire-b"):
        ip(f"netns delete {netns}")
    wait_for(lambda: "left" in ip("link") and "right" in ip("link"), "the ports to fall out")
    assert "broken setup" in loopback("up", "left", "right", "--dry-run").stderr
    assert "its link is up" in loopback("up", "left", "right").stdout


def test_an_rdma_device_that_cannot_move_leaves_nothing_half_done(cleanup, tmp_path):
    """Soft-RoCE can change no namespace. A stand-in sysfs says that it belongs to the ports."""
    run("modprobe", "-a", "rdma_rxe", "veth")
    for device in ("left", "right"):
        # Not on the port itself: it would be deleted when that moves.
        ip(f"link add under-{device} type veth")
        run("rdma", "link", "add", f"r{device}", "type", "rxe", "netdev", f"under-{device}")
        cleanup.callback(run, "rdma", "link", "delete", f"r{device}")
        sysfs.write(tmp_path / "class/net" / device, {
            "ifindex": Path(f"/sys/class/net/{device}/ifindex").read_text(), "mtu": 1500,
            f"device/infiniband/r{device}/node_guid": 0})
    wait_for(lambda: run("rdma", "system", "set", "netns", "exclusive", check=False).returncode
             == 0,
             "earlier namespaces to be gone")
    arguments = ("up", "left", "right", "--sysfs-root", tmp_path)
    plan = loopback(*arguments, "--dry-run").stdout
    assert "rdma dev set rleft netns warmwire-a" in plan and "transport = rdma" in plan

    assert "'rdma dev set rleft" in loopback(*arguments, check=False).stderr
    assert " left:" in ip("link") and ip("netns list") == ""
    assert "exclusive" in run("rdma", "system").stdout
    assert loopback("status", check=False).returncode == 1
