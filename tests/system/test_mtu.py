"""The probe of the MTU, over routes whose narrowest link the test sets."""
import pytest

from harness.daemon import section
from harness.network import Link
from harness.support import wait_for

pytestmark = pytest.mark.punctual

LOSE_A_FIFTH = "meta l4proto udp numgen random mod 5 == 0 drop"


class Routed:
    """A link of 1,500 bytes from the sender to a router, and one of 1,400 from there on."""

    def __init__(self, namespace):
        self.tx, self.router, self.rx = namespace(), namespace(), namespace()
        self.router.run("sysctl", "-qw", "net.ipv4.ip_forward=1", "net.ipv6.conf.all.forwarding=1",
                        "net.ipv6.conf.default.accept_dad=0")
        for net, (side, mtu) in enumerate(((self.tx, 1500), (self.rx, 1400)), 1):
            side.ip(f"link add v mtu {mtu} type veth peer name p{net} mtu {mtu} "
                    f"netns {self.router.name}")
            for host, (owner, device) in enumerate(((self.router, f"p{net}"), (side, "v")), 1):
                owner.ip(f"address add 10.77.{net}.{host}/24 dev {device}")
                owner.ip(f"address add fd77:{net}::{host}/64 dev {device} nodad")
                owner.ip(f"link set {device} up")
            side.ip(f"route add default via 10.77.{net}.1")
            side.ip(f"route add default via fd77:{net}::1")

    def widen(self):
        self.router.ip("link set p2 mtu 1500")
        self.rx.ip("link set v mtu 1500")

    def sections(self, name, transports=("udp", "tcp")):
        return {f"{name}-{transport}-{family}": section(
                    f"{name}-{transport}-{family}", transport, tx_netns=self.tx.name,
                    rx_netns=self.rx.name, rx_address=address, rate="100k", size=1000)
                for transport in transports
                for family, address in (("v4", "10.77.2.2"), ("v6", "fd77:2::2"))}


def test_a_narrow_link_is_found_to_the_byte_and_nothing_else_is_taken_for_one(start, namespace):
    answering, silent, lossy, wide, walled, meant = (Routed(namespace) for _ in range(6))
    silent.router.filter("icmp type 3 drop; icmpv6 type 2 drop", hook="output")
    lossy.router.filter(LOSE_A_FIFTH, hook="forward")
    wide.widen()
    wide.router.filter(LOSE_A_FIFTH, hook="forward")
    walled.rx.filter("meta l4proto udp drop")
    for gateway in ("10.77.1.1", "fd77:1::1"):
        meant.tx.ip(f"route change default via {gateway} mtu 1400")
    unequal = Link(namespace(), namespace())
    unequal.tx.ip("link set va mtu 9000")

    mended = answering.sections("answering")
    narrow = mended | silent.sections("silent") | lossy.sections("lossy", ["udp"])
    others = (wide.sections("wide", ["udp"]) | walled.sections("walled", ["tcp"])
              | meant.sections("meant", ["udp"]))
    daemon = start("".join((narrow | others).values())
                   + unequal.section("unequal", "udp", rate="100k"))

    def open_ones():
        return {each["path"]: (each["value"], each["usual"])
                for each in daemon.get("/api/v1/incidents?kind=mtu&open=yes")["incidents"]}

    found = wait_for(lambda: len(now := open_ones()) > len(narrow) and now, "the probes")
    # A veth, like most ports, leaves room for a VLAN tag.
    assert found.pop("unequal") in ((1500, 9000), (1504, 9000))
    assert found == dict.fromkeys(narrow, (1400, 1500))

    # The sender's kernel goes on believing what the router has told it.
    answering.widen()
    wait_for(lambda: not open_ones().keys() & mended.keys(), "the end to be seen", pause=0.2)
    assert "mtu 1400" in answering.tx.ip("route get 10.77.2.2")
    everyone = daemon.get("/api/v1/incidents?kind=mtu")["incidents"]
    assert sorted(each["path"] for each in everyone) == sorted([*narrow, "unequal"])
    metrics = daemon.metrics()
    for name in ("answering-udp-v4", "silent-udp-v6", "unequal"):
        for count in ("lost", "stray", "duplicate"):
            assert metrics(f"path_{count}_messages_total", path=name) == 0
