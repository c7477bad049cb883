"""A leaf-spine fabric of namespaces, with a daemon on each host, and faults to make in it.

The hosts are a Cluster's, whose management network the faults leave alone. Their port rail0 leads
to a leaf. Leaves and spines are routers, and a leaf picks the spine by a hash of each flow.

    host H on leaf L   10.L.H.2, and the leaf's port 10.L.H.1
    spine S, leaf L    10.(100+S).L.1, and the leaf's port 10.(100+S).L.2
    loopbacks          10.255.1.L and 10.255.2.S

With IPv6, 10.A.B.C is fd00:A:B::C.
"""
import contextlib
import json
import shutil
import signal
import socket
import struct
from pathlib import Path

from harness.cluster import Cluster, rail
from harness.network import Namespace
from harness.support import BUILD, PATIENCE, wait_for

DEVICE = "rail0"
ETH_P_ALL = 3
LONGEST_ROUTE = 16  # a packet with no more hops left than this is a probe
# Policy 1 would reuse a hash of the sender's socket, which crosses a veth. These are the
# addresses, the protocol, the ports and IPv6's flow label.
ROUTER = {"ipv4/ip_forward": 1, "ipv6/conf/all/forwarding": 1,
          "ipv4/conf/all/rp_filter": 0, "ipv4/conf/default/rp_filter": 0,
          "ipv4/fib_multipath_hash_fields": 0x37, "ipv4/fib_multipath_hash_policy": 3,
          "ipv6/fib_multipath_hash_fields": 0x3f, "ipv6/fib_multipath_hash_policy": 3,
          "ipv4/icmp_errors_use_inbound_ifaddr": 1,
          "ipv4/icmp_ratelimit": 0, "ipv6/icmp/ratelimit": 0}
HASH_SEED = "ipv4/fib_multipath_hash_seed"


def set_rules(namespace, table, hook=None, rules=()):
    """Replaces one table of the firewall, so that each fault is made and mended alone."""
    script = [f"table {table}", f"delete table {table}"]
    if rules:
        script += [f"table {table} {{", "chain c {", f"type filter hook {hook} priority 0;",
                   *rules, "}", "}"]
    namespace.run("nft", "-f", "-", input="\n".join(script) + "\n")


def ask_for_exits(host, peer, protocol, ports):
    """The port of the host's leaf by which each flow leaves it."""
    answers = host.leaf.namespace.batch(
        (f"route get {peer.address} from {host.address} iif {host.name} ipproto {protocol} "
         f"sport {sport} dport {dport}" for sport, dport in ports), "-json")
    return [json.loads(line)[0]["dev"] for line in answers.splitlines()]


def watch_for_exits(host, peer, protocol, ports):
    """Likewise. For IPv6 "ip route get" hashes otherwise than forwarding does, so this sniffs."""
    addresses = b"".join(socket.inet_pton(socket.AF_INET6, end.address) for end in (host, peer))
    number, seen = socket.getprotobyname(protocol), {}

    def all_seen():
        packet, (device, _, kind, *_) = sniffer.recvfrom(44)
        if kind == socket.PACKET_OUTGOING and packet[8:40] == addresses and packet[6] == number \
                and packet[7] > LONGEST_ROUTE:
            seen[struct.unpack("!HH", packet[40:])] = device
        return all(tuple(flow) in seen for flow in ports)

    with host.leaf.namespace.entered(), \
            socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(ETH_P_ALL)) as sniffer:
        sniffer.settimeout(PATIENCE)
        wait_for(all_seen, "a packet of each flow", pause=0)
    return [seen[tuple(flow)] for flow in ports]


class Port:
    def __init__(self, owner, device, address, octets):
        self.owner, self.device, self.address = owner, device, address
        self.mac = "02:00:0a:" + ":".join(f"{octet:02x}" for octet in octets)

    @property
    def hop(self):
        """The address by which a route names what comes in here; None at a silent switch."""
        return self.owner.hop(self) if isinstance(self.owner, Switch) else self.address


class DirectedLink:
    """One direction of a cable, from a host or a switch (`source`) to another (`target`)."""

    def __init__(self, out, into):
        self.out, self.into = out, into
        self.source, self.target = out.owner, into.owner
        self.queue = contextlib.ExitStack()
        self.losing = False

    def __repr__(self):
        return f"{self.source.name}>{self.target.name}"

    def lose(self, share):
        """Drops that share of the packets at random; 1 is a black hole."""
        chance = f"numgen random mod 1000000 < {round(share * 1e6)} " if share < 1 else ""
        self.losing = share > 0
        set_rules(self.target.namespace, f"netdev {self.into.device}",
                  f"ingress device {self.into.device}", [chance + "drop"] if share else [])

    def delay(self, seconds, megabits=20, at_most=300):
        """The paths that cross the link lengthen the delay by their share of `megabits`."""
        self.queue.close()
        self.queue.enter_context(
            self.source.namespace.queue(self.out.device, seconds, megabits, at_most))

    def mend(self):
        self.queue.close()
        if self.losing:
            self.lose(0)


class Switch:
    def __init__(self, fabric, name, loopback):
        self.fabric, self.name, self.loopback = fabric, name, loopback
        self.namespace = fabric.cleanup.enter_context(Namespace())
        self.namespace.tune(ROUTER)
        self.routes = {}
        self.silent = self.from_loopback = False

    def __repr__(self):
        return self.name

    @property
    def addresses(self):
        """All by which it may answer."""
        return {self.loopback, *(link.into.address for link in self.fabric.links
                                 if link.target is self)}

    def hop(self, port):
        return None if self.silent else self.loopback if self.from_loopback else port.address

    def route_commands(self):
        def next_hop(link):
            beyond = isinstance(link.target, Switch)
            return f"nexthop via {link.into.address} " * beyond + f"dev {link.out.device}"
        source = f"src {self.loopback}" if self.from_loopback else ""
        return [f"route replace {network} {source} {' '.join(map(next_hop, links))}"
                for network, links in self.routes.items()]

    def kill(self):
        """It forwards and answers nothing, while its ports stay up and so the routes to it."""
        set_rules(self.namespace, "inet dead", "prerouting", ["drop"])

    def mend(self):
        set_rules(self.namespace, "inet dead")

    def limit_answers(self, per_second):
        """To all hosts together, as a switch's control plane does. None lifts the limit."""
        self.silent = per_second == 0
        over = f"limit rate over {per_second}/second burst 1 packets " if per_second else ""
        kind = "icmp" if self.fabric.family == 4 else "icmpv6"
        set_rules(self.namespace, "inet answers", "output",
                  [] if per_second is None else [f"{kind} type time-exceeded {over}drop"])

    def silence(self):
        self.limit_answers(0)

    def answer_from_loopback(self):
        """As a switch with unnumbered links does."""
        self.from_loopback = True
        self.namespace.tune({"ipv4/icmp_errors_use_inbound_ifaddr": 0})
        self.namespace.batch(self.route_commands())

    def reseed(self, seed):
        """Moves most flows to another spine, where the kernel has a seed for each namespace."""
        self.namespace.tune({HASH_SEED: seed})

    def use_spines(self, spines):
        """Routes a leaf's traffic over these only, as a routing protocol might."""
        self.routes[self.fabric.everywhere] = [self.fabric.link(self, spine) for spine in spines]
        self.namespace.batch(self.route_commands())


class Fabric(Cluster):
    """Each of `hosts` also has its `leaf`, its `address` on it, and once started its `node`.

    The first hosts are on leaf1, the next on leaf2, and so on.
    """

    def __init__(self, folder, cleanup, leaves=4, spines=4, hosts=8, family=4):
        super().__init__(folder, cleanup, hosts, rails=0)
        self.family, self.links = family, []
        self.everywhere = "10.0.0.0/8" if family == 4 else "fd00::/16"
        self.leaves = [Switch(self, f"leaf{number}", self.address(255, 1, number))
                       for number in range(1, leaves + 1)]
        self.spines = [Switch(self, f"spine{number}", self.address(255, 2, number))
                       for number in range(1, spines + 1)]
        self.switches = self.leaves + self.spines
        self.named = {part.name: part for part in self.hosts + self.switches}
        self.lay_cables()
        self.configure()
        cleanup.callback(self.mend_links)

    def address(self, *octets):
        return ("10.{}.{}.{}" if self.family == 4 else "fd00:{}:{}::{}").format(*octets)

    def cable(self, upper, lower, lower_device, *network):
        """Returns the links down and up."""
        top, bottom = (Port(owner, device, self.address(*network, end), (*network, end))
                       for owner, device, end in ((upper, lower.name, 1), (lower, lower_device, 2)))
        self.links += [DirectedLink(top, bottom), DirectedLink(bottom, top)]
        return self.links[-2:]

    def lay_cables(self):
        for index, host in enumerate(self.hosts):
            row = index * len(self.leaves) // len(self.hosts)
            host.leaf, host.node = self.leaves[row], None
            down, _ = self.cable(host.leaf, host, DEVICE, row + 1, host.number)
            host.address = down.into.address
            host.leaf.routes[host.address] = [down]
        for row, leaf in enumerate(self.leaves, 1):
            its_hosts = f"10.{row}.0.0/16" if self.family == 4 else f"fd00:{row}::/32"
            for column, spine in enumerate(self.spines, 1):
                down, up = self.cable(spine, leaf, spine.name, 100 + column, row)
                spine.routes[its_hosts] = [down]
                leaf.routes.setdefault(self.everywhere, []).append(up)

    def port_commands(self, link):
        """Neighbours are permanent, since all namespaces share one small table of the others."""
        near, far = link.out, link.into
        length = "24" if self.family == 4 else "64 nodad"
        return [f"link set {near.device} addrgenmode none", f"link set {near.device} up",
                f"address add dev {near.device} {near.address}/{length}",
                f"neighbour add {far.address} lladdr {far.mac} dev {near.device}"]

    def management_commands(self, host):
        return [f"link set admin address 02:00:0a:64:00:{host.number:02x}",
                *(f"neighbour add 10.100.0.{other.number} dev admin "
                  f"lladdr 02:00:0a:64:00:{other.number:02x}" for other in self.hosts)]

    def configure(self):
        self.switch.batch(
            f"link add {link.out.device} address {link.out.mac} netns {link.source.namespace.name} "
            f"type veth peer name {link.into.device} address {link.into.mac} "
            f"netns {link.target.namespace.name}" for link in self.links[::2])
        ports = {part: [] for part in self.named.values()}
        for link in self.links:
            ports[link.source] += self.port_commands(link)
        for seed, switch in enumerate(self.switches, 1):
            switch.namespace.batch([f"address add {switch.loopback} dev lo", *ports[switch],
                                    *switch.route_commands()])
            if Path("/proc/sys/net", HASH_SEED).exists():
                switch.reseed(seed)
        for host in self.hosts:
            gateway = self.link(host, host.leaf).into.address
            host.namespace.batch([*ports[host], f"route add {self.everywhere} via {gateway}",
                                  *self.management_commands(host)])
            # Otherwise a link sees, and drops, a whole segmented send as one packet.
            host.namespace.run("ethtool", "-K", DEVICE, "tx-udp-segmentation", "off", "tso", "off")

    def find(self, part):
        """A host or a switch may be given by its name."""
        return self.named[part] if isinstance(part, str) else part

    def link(self, source, target):
        ends = self.find(source), self.find(target)
        return {(link.source, link.target): link for link in self.links}[ends]

    def cable_of(self, host):
        host = self.find(host)
        return [self.link(host, host.leaf), self.link(host.leaf, host)]

    def links_of_flows(self, host, peer, protocol, ports):
        """For each (source port, destination port), the links that the kernel sends it over.

        With IPv6 the flows must be running.
        """
        host, peer = self.find(host), self.find(peer)
        find_exits = ask_for_exits if self.family == 4 else watch_for_exits

        def links(after_the_leaf):
            way = [host, host.leaf, after_the_leaf]
            way += [] if after_the_leaf == peer.name else [peer.leaf, peer]
            return [self.link(*ends) for ends in zip(way, way[1:])]
        return [links(device) for device in find_exits(host, peer, protocol, list(ports))]

    def routes_of(self, host, peer, protocol, ports):
        """Likewise, the addresses by which its switches answer, with None for a silent one."""
        return [[link.into.hop for link in links[:-1]]
                for links in self.links_of_flows(host, peer, protocol, ports)]

    def route_of(self, host, peer, protocol, sport, dport):
        return self.routes_of(host, peer, protocol, [(sport, dport)])[0]

    def lose(self, source, target, share):
        self.link(source, target).lose(share)

    def delay(self, source, target, seconds, **options):
        self.link(source, target).delay(seconds, **options)

    def kill_switch(self, switch):
        self.find(switch).kill()

    def mend_links(self):
        for link in self.links:
            link.mend()

    def mend(self):
        """Every link, and every dead switch."""
        self.mend_links()
        for switch in self.switches:
            switch.mend()

    @staticmethod
    def paths(transport="udp", **keys):
        """The section [path rail0]. A key that is None is left out."""
        return rail(0, transport, **{"peer": "spread:3", "flows": 64, "rate": "2M", **keys})

    def start(self, paths=None, fleet="", ready=True):
        """Every host gets the same file. Returns the daemons."""
        self.text = self.config(self.paths() if paths is None else paths, fleet)
        nodes = [self.start_daemon(host) for host in self.hosts]
        for node in nodes if ready else ():
            node.wait_ready()
        return nodes

    def start_daemon(self, host, config=None):
        host = self.find(host)
        host.node = host.start(config or self.text)
        self.cleanup.callback(host.node.process.send_signal, signal.SIGCONT)
        return host.node

    def kill_daemon(self, host):
        self.find(host).node.stop(signal.SIGKILL)

    def freeze_daemon(self, host):
        """Its workers go on."""
        self.find(host).node.process.send_signal(signal.SIGSTOP)

    def thaw_daemon(self, host):
        self.find(host).node.process.send_signal(signal.SIGCONT)

    def drop_privileges(self):
        """Daemons started from now on run as nobody, who must be able to reach the folder."""
        for program in BUILD.glob("warmwire*"):
            shutil.copy(program, self.folder)
        for host in self.hosts:
            host.state.mkdir()
            host.build = self.folder
            host.prefix += ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")
        for path in self.folder, *self.folder.iterdir():
            shutil.chown(path, 65534)
