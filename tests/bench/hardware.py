"""Tests and races Warmwire between this host and one other, and prints rows for docs/hardware.md.

Traffic goes to PEER alone, at full rate. That host needs this same source, in which
'./bootstrap hardware --help' has been run once to build it.
"""
import argparse
import contextlib
import ipaddress
import json
import re
import secrets
import shlex
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

from harness.bench import IPERF3, alternate, describe, describe_ratio, paired_ratios
from harness.client import Client, value
from harness.daemon import section
from harness.hosts import Host, RemoteHost, Unreachable, family_of, with_port
from harness.support import BUILD, SOURCE, run

RDMA_SIZE = 65536


class Absent(Exception):
    """What a part needs is not there, which is no failure."""


def cpus_of(cell):
    """The rival gets those that Warmwire chose."""
    return [next(thread.get("cpu") for thread in cell["cpus"] if thread["role"] == role)
            for role in ("tx", "rx")]


def pinned(cpu):
    return [] if cpu is None else ["taskset", "-c", cpu]


def assert_sound(cell):
    assert "error" not in cell, cell["error"]
    assert cell["status"] != "invalid" and value(cell, "throughput_bps"), " ".join(cell["notes"])
    return cell


def describe_cell(cell):
    loss = value(cell, "loss_ratio")
    return ", ".join([
        f"verified at {value(cell, 'throughput_bps') / 1e9:.3g} Gbit/s",
        *([f"{100 * loss:.2g}% lost"] if loss else []), f"wire `{cell['wire']}`",
        f"limited by `{cell['limited_by']}`", *(f"`{flag}`" for flag in cell["flags"])])


class Pair:
    """Each part returns what came of it, in words."""

    def __init__(self, peer, arguments):
        self.hosts, self.arguments = (Host(), peer), arguments
        with socket.socket(family_of(arguments.peer), socket.SOCK_DGRAM) as unused:
            unused.connect((arguments.peer, 9))
            addresses = unused.getsockname()[0], arguments.peer
        self.facts = [host.survey(address, name) for host, address, name
                      in zip(self.hosts, addresses, arguments.rdma or (None, None))]
        assert self.facts[1], f"the host of that login does not have the address {arguments.peer}"
        assert addresses[0] != addresses[1], f"{arguments.peer} is this host; name the other one"
        if "warmwired" not in self.facts[1]["built"]:
            raise Unreachable
        self.near, self.far = addresses

    def both(self, fact):
        return " to ".join(dict.fromkeys(facts[fact] or "none" for facts in self.facts))

    def need(self, what, has):
        lacking = [name for name, host, facts in zip(("this host", "the peer"), self.hosts,
                                                     self.facts) if not has(host, facts)]
        if lacking:
            raise Absent(f"no {what} on {' or '.join(lacking)}")

    def need_built(self, file, library):
        self.need(f"build with {library}", lambda host, facts: file in facts["built"])

    @contextlib.contextmanager
    def path(self, transport, devices=None, **keys):
        """A daemon on each host, with a token made for them. Yields what measures one cell."""
        kind, ends = ("device", devices) if devices else ("address", (self.near, self.far))
        here, peer = self.hosts
        token, keys = secrets.token_hex(16), {"warm": "no", **keys}
        # A section of DPDK's with no peer must name both ends, though this one never sends.
        unused = {"tx_device": "net_null"} if transport == "dpdk" else {}
        try:
            port = peer.start_daemon(self.far, token, section(
                "a", transport, **unused, **{f"rx_{kind}": ends[1]}, **keys))
            keys |= {f"tx_{kind}": ends[0], "peer": f"http://{with_port(self.far, port)}"}
            client = Client(here.start_daemon("127.0.0.1", token, section("a", transport, **keys)))
            client.token = token
            yield lambda **settings: assert_sound(client.cell(
                duration=self.arguments.seconds, warmup="500ms", **settings))
        finally:
            with here.running:
                peer.finish()

    def race(self, measure, settings, program, rival):
        verified = measure(verify=True, **settings)
        try:
            self.need(program, lambda host, facts: host.has_program(program))
        except Absent as absence:
            return f"{describe_cell(verified)}. Race not run: {absence}"
        ours, theirs = alternate([lambda cpus: value(measure(**settings), "throughput_bps"), rival],
                                 cpus_of(verified), self.arguments.rounds)
        assert all(theirs), f"{program} has measured nothing"
        return (f"{describe_cell(verified)}. {describe(ours, 1e9)} Gbit/s; {Path(program).name} "
                f"{describe(theirs, 1e9)}; ratio {describe_ratio(paired_ratios(ours, theirs))}")

    def iperf3(self, flags, cpus):
        port = self.hosts[1].start_server(self.far, *pinned(cpus[1]), IPERF3, "-s", "-1", "-B",
                                          self.far, "-p")
        report = run(*pinned(cpus[0]), IPERF3, "-c", self.far, "-B", self.near, "-p", port, "-J",
                     "--connect-timeout", 5000, "-O", 1, "-t", self.arguments.seconds, *flags,
                     check=False)
        result = json.loads(report.stdout or "{}")
        assert "sum_received" in result.get("end", {}), \
            f"iperf3: {result.get('error', report.stderr)}"
        return result["end"]["sum_received"]["bits_per_second"]

    def sockets(self, transport, size, *flags):
        with self.path(transport) as measure:
            return self.race(measure, {"size": size}, IPERF3,
                             partial(self.iperf3, ["-l", size, *flags]))

    def counters(self):
        with self.path("tcp") as measure:
            cell = measure()
        if cell["wire"] != "crossed":
            raise Absent(" ".join(cell["causes"].get("wire_unknown", [cell["wire"]])).rstrip("."))
        return (f"both ports saw the traffic: {value(cell, 'wire_bps') / 1e9:.3g} Gbit/s on the "
                f"wire for {value(cell, 'throughput_bps') / 1e9:.3g} of payload")

    def perftest(self, operation, cpus):
        """It leaves a second out at either end. In a read, the client is the one that receives."""
        def command(end):
            rdma = self.facts[end]["rdma"]
            return [*pinned(cpus[end]), f"ib_{operation}_bw", "-F", "-s", RDMA_SIZE, "-f", 1, "-D",
                    self.arguments.seconds + 2, "-d", rdma["device"], "-i", rdma["port"],
                    *(["-x", rdma["gid"]] if "gid" in rdma else []), "-p"]
        port = self.hosts[1].start_server(self.far, *command(1))
        report = run(*command(0), port, self.far).stdout
        row = re.search(rf"(?m)^ {RDMA_SIZE}\s+\d+\s+\S+\s+(\S+)", report)
        assert row, report
        return float(row[1]) * 8 * 2 ** 20

    def need_rdma(self):
        self.need("RDMA device of that name" if self.arguments.rdma
                  else "RDMA device behind the address", lambda host, facts: facts["rdma"])
        self.need_built("warmwire-rdma", "rdma-core")

    def rdma(self, operation):
        self.need_rdma()
        with self.path("rdma", self.arguments.rdma) as measure:
            return self.race(measure, {"op": operation, "size": RDMA_SIZE}, f"ib_{operation}_bw",
                             partial(self.perftest, operation))

    def gpu_direct(self):
        self.need("GPU", lambda host, facts: facts["gpu"])
        self.need_built("warmwire-gpu.so", "CUDA")
        self.need_rdma()
        with self.path("rdma", self.arguments.rdma, tx_memory="gpu", rx_memory="gpu") as measure:
            cell = measure(size=RDMA_SIZE, verify=True)
        return "`{tx_memory}` to `{rx_memory}`, ".format(**cell["resolved"]) + describe_cell(cell)

    def gpu(self, end):
        if not self.facts[end]["gpu"]:
            raise Absent("no GPU")
        if "warmwire-gpu.so" not in self.facts[end]["built"]:
            raise Absent("no build with CUDA")
        return self.hosts[end].test_gpu()

    def dpdk(self):
        if not self.arguments.dpdk:
            raise Absent("--dpdk names no devices")
        self.need_built("warmwire-dpdk", "DPDK")
        with self.path("dpdk", self.arguments.dpdk) as measure:
            return ". ".join(f"{size} B {describe_cell(measure(size=size, verify=True))}"
                             for size in (18, 1472))

    def parts(self):
        """Each has a title, what it runs on, and what runs it."""
        port, adapter = self.both("port"), self.both("adapter")
        return [
            ("TCP 1 MiB", port, partial(self.sockets, "tcp", 1 << 20)),
            ("UDP 1000 B", port, partial(self.sockets, "udp", 1000, "-u", "-b", 0)),
            ("Port counters", port, self.counters),
            *((f"RDMA {operation} 64 KiB", adapter, partial(self.rdma, operation))
              for operation in ("send", "write", "read")),
            ("DPDK", " to ".join(self.arguments.dpdk or ["none"]), self.dpdk),
            ("GPU work, here", self.facts[0]["gpu"] or "none", partial(self.gpu, 0)),
            ("GPU work, at the peer", self.facts[1]["gpu"] or "none", partial(self.gpu, 1)),
            ("GPU memory over RDMA", self.both("gpu"), self.gpu_direct),
        ]


def print_row(*fields):
    print("|", " | ".join(" ".join(field.replace("|", "\\|").split()) for field in fields), "|",
          flush=True)


def run_parts(pair, only):
    """Returns whether none has failed."""
    parts = [part for part in pair.parts() if only.lower() in part[0].lower()]
    assert parts, f"no part has '{only}' in its title"
    sound = True
    print(f"{run(BUILD / 'warmwire', '--version').stdout.strip()}; {pair.both('system')}. Rates: "
          f"median (least-most) of {pair.arguments.rounds} runs of {pair.arguments.seconds} s.\n")
    print("| Part | Has run on | Result |\n|---|---|---|", flush=True)
    for title, hardware, part in parts:
        try:
            print_row(title, hardware, part())
        except Absent as absence:
            print_row(title, "", f"not run: {absence}")
        except (AssertionError, OSError, subprocess.SubprocessError) as error:
            print(f"{title}: {error}", file=sys.stderr)
            print_row(title, hardware, f"**failed**: {str(error)[:300]}")
            sound = False
    return sound


def one_host(text):
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not an IP address") from None
    if address.is_multicast or address.is_unspecified or address.is_link_local:
        raise argparse.ArgumentTypeError(f"{text} is not the routable address of one host")
    return str(address)


def up_to(most):
    def number(text):
        if not text.isdigit() or not 1 <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"'{text}' is not from 1 to {most}")
        return int(text)
    return number


def parse_arguments():
    parser = argparse.ArgumentParser("./bootstrap hardware", description=__doc__)
    parser.add_argument("peer", metavar="PEER", type=one_host,
                        help="the other host's IP address on the link to test")
    parser.add_argument("--login", type=shlex.split, metavar="COMMAND",
                        help="what runs a line of shell there (ssh PEER)")
    parser.add_argument("--peer-source", metavar="FOLDER",
                        help="where the source is there (the same as here)")
    parser.add_argument("--rdma", nargs=2, metavar=("HERE", "THERE"),
                        help="RDMA devices, such as mlx5_0 (those behind the addresses)")
    parser.add_argument("--dpdk", nargs=2, metavar=("HERE", "THERE"),
                        help="DPDK devices on one Ethernet (none)")
    parser.add_argument("--rounds", type=up_to(99), default=5, help="of each race (5)")
    parser.add_argument("--seconds", type=up_to(60), default=3, help="of each run (3)")
    parser.add_argument("--only", default="", metavar="WORD", help="the parts whose title has this")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    login = arguments.login or ["ssh", arguments.peer]
    source = arguments.peer_source or SOURCE
    build = f"{source}/build" if arguments.peer_source else BUILD
    try:
        with RemoteHost(login, source, build) as peer:
            return 0 if run_parts(Pair(peer, arguments), arguments.only) else 1
    except Unreachable:
        print(f"hardware: no answer through '{shlex.join(login)}'. Check that login, and that "
              f"'./bootstrap hardware --help' has run in {source} there.", file=sys.stderr)
    except (AssertionError, OSError) as error:
        print(f"hardware: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        return 130
    return 2


if __name__ == "__main__":
    sys.exit(main())
