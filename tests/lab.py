"""Runs a daemon on each host of a leaf-spine fabric of network namespaces, for you to break."""
import argparse
import cmd
import contextlib
import inspect
import os
import select
import shlex
import signal
import socket
import socketserver
import sys
import tempfile
import threading
from pathlib import Path

from harness.cluster import PORT
from harness.fabric import Fabric, Switch

ENDING_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
A_DAY = 86400


class Mistake(Exception):
    """In what the user typed."""


def number(text, unit, low, high):
    with contextlib.suppress(ValueError):
        if text.endswith(unit) and low <= float(text[:-len(unit)]) <= high:
            return float(text[:-len(unit)])
    raise Mistake(f"'{text}' is not between {low}{unit} and {high}{unit}")


class Relay(socketserver.ThreadingTCPServer):
    """Brings a host's page to this machine's loopback, with no change to its network."""
    allow_reuse_address = daemon_threads = True

    def __init__(self, port, host):
        super().__init__(("127.0.0.1", port), None)
        self.host = host

    def finish_request(self, browser, address):
        with contextlib.suppress(OSError):
            with self.host.namespace.entered():
                daemon = socket.create_connection(("127.0.0.1", PORT))
            with daemon:
                other = {browser: daemon, daemon: browser}
                while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                    other[ready].sendall(data)


class Shell(cmd.Cmd):
    prompt = "lab> "

    def __init__(self, fabric):
        super().__init__()
        self.fabric = fabric

    def part(self, name):
        if name not in self.fabric.named:
            raise Mistake(f"there is no '{name}'; there are {', '.join(self.fabric.named)}")
        return self.fabric.named[name]

    def switches(self, name):
        if name != "all" and not isinstance(self.part(name), Switch):
            raise Mistake(f"{name} is not a switch")
        return self.fabric.switches if name == "all" else [self.part(name)]

    def host(self, name):
        if isinstance(self.part(name), Switch):
            raise Mistake(f"{name} is not a host")
        return self.part(name)

    def links(self, text):
        """A>B is one direction, A-B both, and a name alone all that it has."""
        ends = [self.part(name) for name in text.replace(">", "-").split("-")]
        links = [link for link in self.fabric.links if {link.source, link.target} >= set(ends)
                 and (">" not in text or [link.source, link.target] == ends)]
        if not links:
            raise Mistake(f"there is no link {text}; 'links' lists them")
        return links

    def revive(self, host):
        if host.node.process.poll() is not None:
            self.fabric.start_daemon(host)
        self.fabric.thaw_daemon(host)

    def do_fleet(self, *options):
        """fleet [OPTION]...        run 'warmwire fleet' on node1"""
        self.do_on("node1", "fleet", *options)

    def do_on(self, host, *words):
        """on node3 status          run any command of warmwire on a host"""
        result = self.host(host).node.cli(*words, check=False, timeout=None)
        print(result.stdout + result.stderr, end="")

    def do_links(self):
        """links                    list the links, and the addresses at their ends"""
        for link in self.fabric.links:
            print(f"{link!s:16} {link.out.address:16} {link.into.address}")

    def do_lose(self, links, share):
        """lose leaf1>spine2 1%     lose packets; leaf1-spine2 is both ways, node3 its cable"""
        for link in self.links(links):
            link.lose(number(share, "%", 0.001, 100) / 100)

    def do_delay(self, links, time):
        """delay spine2>leaf3 20ms  keep a queue on a link"""
        for link in self.links(links):
            link.delay(number(time, "ms", 1, 500) / 1000, megabits=50, at_most=A_DAY)

    def do_kill(self, name):
        """kill spine2              make a switch drop everything, or kill a host's daemon"""
        part = self.part(name)
        if isinstance(part, Switch):
            part.kill()
        elif part.node.process.poll() is None:
            self.fabric.kill_daemon(part)

    def do_freeze(self, host):
        """freeze node3             stop a host's daemon from running"""
        self.fabric.freeze_daemon(self.host(host))

    def do_silence(self, name):
        """silence spine2           make a switch, or all, answer no probe"""
        for switch in self.switches(name):
            switch.silence()

    def do_mend(self, what=None):
        """mend [WHAT]              mend a link, a switch or a host, or else everything"""
        for link in self.links(what) if what else self.fabric.links:
            link.mend()
        for part in self.fabric.named.values():
            if what not in (None, part.name):
                continue
            if isinstance(part, Switch):
                part.mend()
                part.limit_answers(None)
            else:
                self.revive(part)

    def do_quit(self):
        """quit                     remove it all, as Ctrl-C does"""
        return True

    def do_help(self, *_):
        for name, method in vars(Shell).items():
            if name.startswith("do_") and method.__doc__:
                print(" ", method.__doc__)

    def onecmd(self, line):
        try:
            name, *words = shlex.split(line) or ["help"]
            command = getattr(self, "do_quit" if name == "EOF" else f"do_{name}", None)
            if not command:
                raise Mistake(f"there is no command '{name}'; 'help' lists them")
            try:
                inspect.signature(command).bind(*words)
            except TypeError:
                raise Mistake(f"for example: {command.__doc__}") from None
            return command(*words)
        except (Mistake, ValueError) as mistake:
            print(mistake)
            return False


def parse_options():
    parser = argparse.ArgumentParser(prog="./bootstrap lab", description=__doc__)
    ranges = {"leaves": (4, 1, 32), "spines": (4, 1, 32), "hosts": (8, 2, 128),
              "port": (PORT, 0, 65535)}
    for name, (default, low, high) in ranges.items():
        parser.add_argument(f"--{name}", type=int, default=default, metavar="N",
                            help=f"{low} to {high}, by default {default}")
    parser.add_argument("--transport", choices=("udp", "tcp"), default="udp")
    parser.add_argument("--ipv6", action="store_true")
    options = parser.parse_args()
    for name, (_, low, high) in ranges.items():
        if not low <= getattr(options, name) <= high:
            parser.error(f"--{name} must be {low} to {high}")
    if os.geteuid():
        parser.error("only root can make network namespaces")
    return options


def ignore_signals():
    """So that a second Ctrl-C cannot leave a namespace behind."""
    for each in ENDING_SIGNALS:
        signal.signal(each, signal.SIG_IGN)


def end(*_):
    ignore_signals()
    raise KeyboardInterrupt


def serve_page(cleanup, port, host):
    """On any port, if that one is taken. Returns the address."""
    try:
        relay = Relay(port, host)
    except OSError:
        relay = Relay(0, host)
    cleanup.enter_context(relay)
    threading.Thread(target=relay.serve_forever, daemon=True).start()
    cleanup.callback(relay.shutdown)
    return f"http://localhost:{relay.server_address[1]}/"


def run_lab(cleanup, options):
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="warmwire-lab-")))
    print(f"Building {options.leaves} leaves, {options.spines} spines and {options.hosts} hosts.")
    # Ctrl-C waits, or it might come between making a namespace and noting it for removal.
    signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)
    fabric = Fabric(folder, cleanup, options.leaves, options.spines, options.hosts,
                    6 if options.ipv6 else 4)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, ENDING_SIGNALS)
    fabric.start(fabric.paths(options.transport, peer=f"spread:{min(3, options.hosts - 1)}"))
    for leaf in fabric.leaves:
        print(f"  {leaf.name}:", *(host.name for host in fabric.hosts if host.leaf is leaf))
    print(f"The page of node1 is at {serve_page(cleanup, options.port, fabric.hosts[0])}, "
          f"and its token in {fabric.token_file}.\n"
          "Routes are known in about half a minute, and a fault is named within a minute.")
    shell = Shell(fabric)
    shell.do_help()
    shell.cmdloop()


def main():
    options = parse_options()
    sys.stdout.reconfigure(line_buffering=True)
    for each in ENDING_SIGNALS:
        signal.signal(each, end)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as cleanup:
        try:
            run_lab(cleanup, options)
        finally:
            ignore_signals()
    print("\nThe lab is removed.")


if __name__ == "__main__":
    main()
