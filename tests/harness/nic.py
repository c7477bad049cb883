"""Makes veths answer as mlx5 NICs with optical modules, through tests/stand-ins/nic.c.

    nics = Nics(tmp_path, namespace())
    port = nics.add("eth0")
    daemon = nics.start(start)
    port.run(rx_crc_errors_phy=50)
"""
import os
import re
import struct
import tempfile
import time
from collections import namedtuple
from pathlib import Path

from harness import sysfs
from harness.support import BUILD, run, wait_for

LIBRARY = BUILD / "nic-stand-in.so"
FEC_BITS = {"off": 49, "rs": 50, "base-r": 51}
LINE_BITS = 200e9 * 1.0625
STATISTICS = ["rx_bytes_phy", "tx_bytes_phy", "rx_crc_errors_phy", "rx_pcs_symbol_err_phy",
              "rx_corrected_bits_phy", "rx_bits_phy", "rx_pause_ctrl_phy", "tx_pause_ctrl_phy",
              "rx_prio3_pause", "tx_prio3_pause", *(f"rx_err_lane_{n}_phy" for n in range(4))]
FEC = ["fec_mode", "uncorrectable_blocks", *(f"bin{n}" for n in range(16))]

Request = namedtuple("Request", "began ended what page offset length", defaults=[None] * 3)


def preloading(library):
    """A word for `env`. Sanitized programs need their runtime to have been loaded first."""
    runtime = re.findall(r"/\S+libasan\S+", run("ldd", BUILD / "warmwired").stdout)
    return f"LD_PRELOAD={' '.join([*runtime, str(library)])}"


def tenths_of_microwatts(dbm):
    return 0 if dbm is None else round(1e4 * 10 ** (dbm / 10))


def qsfp(rx_dbm, celsius, serial):
    """By SFF-8636. It warns beyond 0 to 70 C and -10 to 3 dBm, and alarms at 75 C and -13 dBm."""
    memory = bytearray(640)
    light = [tenths_of_microwatts(dbm) for dbm in (5, -13, 3, -10)]
    memory[0], memory[220] = 0x11, 0x0c
    for offset, text in ((148, "Stand-in"), (168, "QSFP56"), (196, serial)):
        memory[offset:offset + 16] = text.ljust(16).encode()
    struct.pack_into(">h2xH", memory, 22, round(256 * celsius), 33000)
    struct.pack_into(">12H", memory, 34, *map(tenths_of_microwatts, rx_dbm), *[3500] * 4,
                     *[8000] * 4)
    struct.pack_into(">4h8x4H", memory, 512, *(256 * c for c in (75, -5, 70, 0)),
                     36300, 29700, 34650, 31350)
    struct.pack_into(">12H", memory, 560, *light, 6000, 1000, 5000, 1500, *light)
    return bytes(memory)


class Nic:
    """A port of 200 Gbit/s on four lanes. Counters have the names in STATISTICS and FEC."""

    def __init__(self, folder, sysfs_folder):
        self.folder, self.sysfs_folder = folder, sysfs_folder
        self.counters = dict.fromkeys([*STATISTICS, *FEC, "lanes"], (0, 0, 0))
        folder.mkdir()
        self.set(fec_mode=FEC_BITS["rs"], lanes=4, rx_bytes_phy=1, tx_bytes_phy=1)
        self.run(rx_bits_phy=LINE_BITS)

    def write(self, name, content):
        (self.folder / ".next").write_bytes(content)
        os.replace(self.folder / ".next", self.folder / name)

    def change(self, changes, how):
        now = time.monotonic()
        for name, given in changes.items():
            count, rate, since = self.counters[name]
            self.counters[name] = (*how(count + rate * (now - since), rate, given), now)
        for file, names in (("statistics", STATISTICS), ("fec", FEC), ("lanes", ["lanes"])):
            self.write(file, "".join("{} {} {} {}\n".format(name, *self.counters[name])
                                     for name in names).encode())

    def set(self, **counts):
        self.change(counts, lambda count, rate, given: (given, rate))

    def add(self, **rises):
        self.change(rises, lambda count, rate, given: (count + given, rate))

    def run(self, **rates):
        """From now on, each counter rises by so much a second."""
        self.change(rates, lambda count, rate, given: (count, given))

    def count(self, name):
        count, rate, since = self.counters[name]
        return int(count + rate * (time.monotonic() - since))

    def error_ratio(self, ratio, lane=0):
        """Of bits before FEC, all on one lane."""
        self.run(rx_corrected_bits_phy=ratio * LINE_BITS,
                 **{f"rx_err_lane_{n}_phy": ratio * LINE_BITS * (n == lane) for n in range(4)})

    def histogram(self, *rates):
        """The codewords a second that have 1, 2 and more symbols corrected."""
        self.run(**{f"bin{n}": rate for n, rate in enumerate([*rates, *[0] * 15][:15], 1)})

    def module(self, rx_dbm=(-2, -2, -2, -2), celsius=40, serial="S1"):
        """Plugs one in, or changes its readings. A lane with None is dark."""
        self.write("eeprom", qsfp(rx_dbm, celsius, serial))

    def pfc(self, *priorities):
        self.write("pfc", f"enabled {sum(1 << number for number in priorities)} 0 0\n".encode())

    def delay(self, seconds):
        """Each request takes so long from now on."""
        self.write("delay", f"microseconds {seconds * 1e6} 0 0\n".encode())

    def requests(self, kind=None):
        """All that it was asked, with monotonic times. A module's have page, offset and length."""
        log = self.folder / "requests"
        lines = [line.split() for line in log.read_text().split("\n")[:-1]] if log.exists() else []
        return [Request(float(began), float(ended), what, *map(int, more))
                for began, ended, what, *more in lines if kind in (None, what)]

    def pages_read(self):
        return [request.page for request in self.requests("module")]

    def module_readings(self):
        return sum(request.offset < 128 for request in self.requests("module"))

    def facts(self, **files):
        """Changes what sysfs says, such as `speed` or `carrier`; "__" in a name is "/"."""
        sysfs.write(self.sysfs_folder, {name.replace("__", "/"): fact
                                        for name, fact in files.items()})


class Nics:
    """The NICs of a daemon that runs in the namespace `home`."""

    def __init__(self, parent, home):
        self.home, self.names = home, []
        self.folder = Path(tempfile.mkdtemp(dir=parent))
        self.sysfs = self.folder / "sys"
        self.prefix = (*home.prefix, "env", f"NIC_STAND_IN={self.folder}", preloading(LIBRARY))

    def adopt(self, device):
        """A veth of any namespace. Only one that add() has made has a module, and facts."""
        return Nic(self.folder / device, self.sysfs / "class/net" / device)

    def add(self, device, **facts):
        self.home.ip(f"link add {device} type veth")
        sysfs.nic(self.sysfs, self.home, device, **facts)
        self.names.append(device)
        return self.adopt(device)

    def config(self, *more_ports):
        return (f"[daemon]\nsysfs_root = {self.sysfs}\nsample_interval = 250ms\n"
                f"module_interval = 1s\nports = {', '.join([*self.names, *more_ports])}\n")

    def start(self, start, config=None, **options):
        """Returns once each port has been read. Talk to the daemon within home.entered()."""
        with self.home.entered():
            daemon = start(config or self.config(), prefix=self.prefix, **options)
            wait_for(lambda: len(daemon.metrics().find("port_up")) >= len(self.names), "the ports")
        return daemon
