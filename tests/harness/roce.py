"""Two Soft-RoCE devices on one link. Only for guests: it changes the initial namespace."""
import json
from pathlib import Path

from harness.daemon import section
from harness.support import run, wait_for


def ip(words):
    return run("ip", *words.split()).stdout


def load_drivers():
    assert Path("/run/job/main").exists(), "this is not a test guest"
    run("modprobe", "-a", "rdma_rxe", "rdma_ucm", "veth")
    run("sysctl", "-qw", "net.ipv4.conf.all.accept_local=1", "net.ipv4.conf.all.arp_ignore=1",
        "net.ipv6.conf.default.accept_dad=0")
    # Soft-RoCE cannot live in a namespace, so rules must come before the local table.
    for family in ("-4", "-6"):
        ip(f"{family} rule add pref 100 lookup local")
        ip(f"{family} rule del pref 0")


class Roce:
    """`tx` gets 10.NET.0.1 and fdNET::1, `rx` gets .2 and ::2. RDMA devices are named rNAME."""

    def __init__(self, tx, rx, net):
        self.tx, self.rx, self.net = tx, rx, net
        for device, own, other in self.sides():
            ip(f"link set {device} mtu 9000 up")
            ip(f"address add 10.{net}.0.{own}/24 dev {device}")
            ip(f"address add fd{net}::{own}/64 dev {device} nodad")
            ip(f"rule add pref 10 iif lo from 10.{net}.0.{own} to 10.{net}.0.{other} lookup {net}")
            ip(f"-6 rule add pref 10 iif lo from fd{net}::{own} to fd{net}::{other} lookup {net}")
            # The connection manager checks the way back, as traffic from no interface at all.
            ip(f"-6 rule add pref 5 oif {device} to fd{net}::{other} lookup {net}")
        self.route()
        for device in (tx, rx):
            self.add_device(device)

    @classmethod
    def on_veth(cls):
        ip("link add va type veth peer name vb")
        return cls("va", "vb", 77)

    def sides(self):
        return ((self.tx, 1, 2), (self.rx, 2, 1))

    def route(self):
        """Again after a link was down, which takes its routes and IPv6 addresses away."""
        for device, own, other in self.sides():
            ip(f"address replace fd{self.net}::{own}/64 dev {device} nodad")
            ip(f"route replace 10.{self.net}.0.{other} dev {device} table {self.net}")
            ip(f"route replace fd{self.net}::{other} dev {device} table {self.net}")

    def add_device(self, device):
        run("rdma", "link", "add", f"r{device}", "type", "rxe", "netdev", device)
        state = Path(f"/sys/class/infiniband/r{device}/ports/1/state")
        wait_for(lambda: "ACTIVE" in state.read_text(), f"r{device}")

    def received_bytes(self):
        return int(Path(f"/sys/class/net/{self.rx}/statistics/rx_bytes").read_text())

    def counter(self, device, name):
        return int(Path(f"/sys/class/infiniband/r{device}/ports/1/hw_counters/{name}").read_text())

    def resources(self):
        return {entry["ifname"]: [entry[kind] for kind in ("pd", "cq", "qp", "cm_id", "mr")]
                for entry in json.loads(run("rdma", "-j", "resource").stdout)}

    def section(self, name, **keys):
        keys = {"tx_address": f"10.{self.net}.0.1", "rx_address": f"10.{self.net}.0.2", **keys}
        return section(name, "rdma", **keys)
