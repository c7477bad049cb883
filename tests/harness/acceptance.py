"""Runs of `accept` and `pairs` in the lab, and the faults that they must find."""
import contextlib
import json
import time

from harness.fabric import DEVICE

STRICT = ("--rate", "20M", "--max-loss", "0.1%")


def start_with_guest(lab, paths=None):
    """The last host is a guest. Returns the daemons."""
    count = len(lab.hosts)
    lab.text = lab.config(paths or lab.paths(), f"guests = node{count}").replace(
        f"node[1-{count}]", f"node[1-{count - 1}]")
    nodes = [lab.start_daemon(host) for host in lab.hosts]
    for node in nodes:
        node.wait_ready()
    return nodes


def warm_peers(nodes):
    return [[path["peer"] for path in node.status()["paths"] if path["warm"]] for node in nodes]


def run_mesh(node, *arguments):
    """Returns the result, with the command's `status` and `seconds`."""
    began = time.monotonic()
    done = node.cli(*arguments, "--json", check=False, timeout=600)
    assert done.returncode != 2, done.stderr
    return {**json.loads(done.stdout), "status": done.returncode,
            "seconds": time.monotonic() - began}


def failed(result):
    """(host, check, direction) of all that any host has failed."""
    return {(fault["host"], check["check"], check.get("direction"))
            for fault in result["faults"] for check in fault["checks"]}


def check_of(result, name, direction=None):
    (check,) = [check for check in result["checks"]
                if (check["check"], check.get("direction")) == (name, direction)]
    return check


def way(lab, host, direction):
    """One direction of a host's cable."""
    return lab.cable_of(host)[direction == "in"]


@contextlib.contextmanager
def losing(link, share):
    link.lose(share)
    yield
    link.mend()


@contextlib.contextmanager
def shaped(link, rate):
    tc = ("tc", "qdisc", "replace", "dev", link.out.device, "root")
    link.source.namespace.run(*tc, *f"tbf rate {rate} burst 32k latency 20ms".split())
    yield
    link.source.namespace.run("tc", "qdisc", "del", "dev", link.out.device, "root")


@contextlib.contextmanager
def with_mtu(namespace, mtu, device=DEVICE):
    namespace.ip(f"link set {device} mtu {mtu}")
    yield
    namespace.ip(f"link set {device} mtu 1500")
