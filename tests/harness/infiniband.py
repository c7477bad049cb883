"""Hosts with InfiniBand adapters on one subnet. tests/stand-ins/verbs.h says what a device has."""
import json
import re
import stat
import tempfile
from pathlib import Path

from harness.support import BUILD, need, run

LIBRARY = BUILD / "verbs-stand-in.so"
COUNTERS = ("port_xmit_data", "port_xmit_packets", "port_rcv_data", "port_rcv_packets",
            "symbol_error", "port_rcv_errors", "link_error_recovery", "link_downed")


def write(path, value):
    """No reader finds it half written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_name(".new").write_text(f"{value}\n")
    path.with_name(".new").rename(path)


class Port:
    def __init__(self, folder, lid, prefix):
        self.folder, self.lid = folder, lid
        facts = {"lid": hex(lid), "gids/0": f"{prefix}:0:0:0:2:c903:0:{lid:x}",
                 "link_layer": "InfiniBand", "rate": "400 Gb/sec (4X NDR)",
                 "phys_state": "5: LinkUp", "state": "4: ACTIVE", "pkeys/0": "0xffff",
                 **{f"counters/{name}": 0 for name in COUNTERS}}
        for name, value in facts.items():
            self.set(name, value)

    def set(self, name, value):
        write(self.folder / name, value)

    def count(self, name):
        return int((self.folder / "counters" / name).read_text())


class Host:
    def __init__(self, subnet, sysfs):
        self.subnet, self.sysfs = subnet, sysfs
        (sysfs / "subnet").symlink_to(subnet.folder)
        # A sanitized library needs its runtime to have been loaded first.
        self.preload = [*re.findall(r"/\S+libasan\S+", run("ldd", LIBRARY).stdout), str(LIBRARY)]
        self.prefix = ("env", f"VERBS_STAND_IN={sysfs}", f"LD_PRELOAD={' '.join(self.preload)}")

    def add(self, device, port=1, prefix="fe80", **facts):
        """Adds a port, and its device if that is new."""
        folder = self.sysfs / "class/infiniband" / device
        for name, value in facts.items():
            write(folder / name, value)
        self.subnet.lids += 1
        return Port(folder / "ports" / str(port), self.subnet.lids, prefix)


class Subnet:
    def __init__(self, parent):
        need(LIBRARY.exists(), "rdma-core")
        self.parent, self.folder, self.lids = parent, Path(tempfile.mkdtemp(dir=parent)), 0x100

    def host(self, sysfs=None):
        """Start its daemon behind `prefix`. To have its ports read, give it that sysfs_root too."""
        return Host(self, sysfs or Path(tempfile.mkdtemp(dir=self.parent)))

    def queue_pairs(self, port):
        """Their sockets. Without its socket, nothing reaches a queue pair."""
        return set(self.folder.glob(f"{port.lid}.*"))

    def has_received(self, queue_pair):
        return bool(queue_pair.stat().st_mode & stat.S_ISVTX)

    def used(self, port):
        """What the adapter saw of each queue pair that has been used and destroyed."""
        lines = (self.folder / "log").read_text().splitlines()
        return [pair for pair in map(json.loads, lines) if pair["lid"] == port.lid]
