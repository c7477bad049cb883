"""Namespaces and links for test traffic, which never goes anywhere else."""
import contextlib
import ctypes
import json
import secrets
import subprocess
import sys
from pathlib import Path

from harness.daemon import section
from harness.support import Process, run, wait_for

LIBC = ctypes.CDLL(None)


class Namespace:
    def __init__(self):
        self.name = f"wwtest-{secrets.token_hex(4)}"
        self.prefix = ("ip", "netns", "exec", self.name)

    def __enter__(self):
        run("ip", "netns", "add", self.name)
        self.ip("link set lo up")
        return self

    def __exit__(self, *exception):
        run("ip", "netns", "del", self.name)

    @contextlib.contextmanager
    def entered(self):
        """Sockets that this thread makes meanwhile are the namespace's."""
        with open("/proc/thread-self/ns/net") as home, open(f"/run/netns/{self.name}") as there:
            assert LIBC.setns(there.fileno(), 0) == 0
            try:
                yield
            finally:
                assert LIBC.setns(home.fileno(), 0) == 0

    def run(self, *command, **options):
        return run(*self.prefix, *command, **options)

    def ip(self, words):
        return run("ip", "-n", self.name, *words.split()).stdout

    def batch(self, commands, *options):
        return run("ip", "-n", self.name, *options, "-batch", "-", input="\n".join(commands)).stdout

    def tune(self, settings):
        """Writes files of /proc/sys/net."""
        with self.entered():
            for name, value in settings.items():
                Path("/proc/sys/net", name).write_text(str(value))

    def filter(self, rule, hook="input", family="inet"):
        """Replaces the namespace's firewall with one rule, or with none."""
        chain = f"chain c {{ type filter hook {hook} priority 0; {rule}; }}" if rule else ""
        self.run("nft", "-f", "-", input=f"flush ruleset\ntable {family} t {{ {chain}\n}}\n")

    def filtered_packets(self):
        """What the rule's counter says."""
        entries = json.loads(self.run("nft", "-j", "list", "ruleset").stdout)["nftables"]
        (rule,) = (entry["rule"] for entry in entries if "rule" in entry)
        return next(part["counter"]["packets"] for part in rule["expr"] if "counter" in part)

    @contextlib.contextmanager
    def queue(self, device, seconds, megabits, at_most=300):
        """Delays all that leaves by the device, and loses nothing, for `at_most` seconds.

        Cross traffic keeps a shaper's queue filled. The paths that cross it must together stay
        below its rate.
        """
        self.run(*f"tc qdisc replace dev {device} root tbf rate {megabits}mbit burst 4k limit 8m"
                 .split())
        try:
            with Process(*self.prefix, sys.executable, Path(__file__).with_name("cross_traffic.py"),
                         device, int(seconds * megabits * 1e6 / 8), at_most,
                         stdout=subprocess.PIPE) as filler:
                assert filler.stdout.readline()
                yield
            # Deleting the queue drops what it holds.
            wait_for(lambda: "backlog 0b" in self.run("tc", "-s", "qdisc", "show", "dev",
                                                      device).stdout, "the queue to empty")
        finally:
            self.run("tc", "qdisc", "del", "dev", device, "root")


class Link:
    """va (10.77.0.1, fd77::1) in the sender's namespace, and vb (.2, ::2) in the receiver's.

    A middle namespace is a switch between them, with the ports pa and pb.
    """

    def __init__(self, tx, rx, middle=None):
        self.tx, self.rx, self.middle = tx, rx, middle
        if middle:
            middle.ip("link add switch up type bridge")
            for side, device, port in ((tx, "va", "pa"), (rx, "vb", "pb")):
                side.ip(f"link add {device} type veth peer name {port} netns {middle.name}")
                middle.ip(f"link set {port} master switch up")
        else:
            tx.ip(f"link add va type veth peer name vb netns {rx.name}")
        for number, (side, device) in enumerate(((tx, "va"), (rx, "vb")), 1):
            side.run("sysctl", "-qw", f"net.ipv6.conf.{device}.accept_dad=0")
            side.ip(f"address add 10.77.0.{number}/24 dev {device}")
            side.ip(f"address add fd77::{number}/64 dev {device} nodad")
            side.ip(f"address add fe80::{number}/64 dev {device} nodad")
            side.ip(f"link set {device} addrgenmode none")
            side.ip(f"link set {device} up")
        wait_for(lambda: "state UP" in tx.ip("link show va")
                 and "state UP" in rx.ip("link show vb"),
                 "the carrier")

    def cut_datagrams_apart(self):
        """Otherwise a firewall sees, and drops, a whole segmented send as one packet."""
        self.tx.run("ethtool", "-K", "va", "tx-udp-segmentation", "off")

    def shape(self, rate):
        """At the sender, which is held back and loses nothing."""
        self.tx.run(*f"tc qdisc replace dev va root tbf rate {rate} burst 2m limit 8m".split())

    def shape_in_the_middle(self, rate):
        """With a short queue, so that any excess is lost."""
        command = f"tc qdisc replace dev pb root tbf rate {rate} burst 64k limit 64k"
        self.middle.run(*command.split())

    def queue(self, seconds=0.02, at_the_sender=False, megabits=20):
        """Delays all on its way to the receiver, in the switch or at the sender's own port."""
        side, device = (self.tx, "va") if at_the_sender else (self.middle, "pb")
        return side.queue(device, seconds, megabits)

    def received_bytes(self):
        return json.loads(self.rx.ip("-j -s link show vb"))[0]["stats64"]["rx"]["bytes"]

    def section(self, name, transport, **keys):
        if "rx_device" not in keys:
            keys.setdefault("rx_address", "10.77.0.2")
        return section(name, transport, tx_netns=self.tx.name, rx_netns=self.rx.name, **keys)
