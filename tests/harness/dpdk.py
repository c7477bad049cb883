"""Makes a veth pair pass for two PCI NICs under DPDK, through tests/stand-ins/dpdk_port.c."""
import tempfile
from pathlib import Path

from harness import sysfs
from harness.daemon import section
from harness.nic import preloading
from harness.support import BUILD

TX, RX = "0000:f0:00.0", "0000:f0:00.1"
NETDEVS = {TX: "va", RX: "vb"}
MOUNT = """mount --bind "$1/bus" /sys/bus && mount --bind "$1/mm" /sys/kernel/mm &&
mount --bind "$1/tmp" /var/tmp && shift && exec "$@" """


class PciPorts:
    """For a daemon in the namespace `home`. The options are the stand-in's."""

    def __init__(self, parent, home, driver="vfio-pci", **options):
        self.home, self.folder = home, Path(tempfile.mkdtemp(dir=parent))
        self.var_tmp = self.folder / "tmp"
        self.var_tmp.mkdir()
        self.huge_pages({2048: 512})
        # af_packet numbers its fanout group by process id XOR index, and two may not be the same.
        home.batch(["link add va index 20480 up type veth peer name vb index 256",
                    "link set vb up"])
        for address, netdev in NETDEVS.items():
            shared = {"shared": 1} if driver == "mlx5_core" else {}
            (self.folder / address).mkdir()
            for name, value in {"iface": netdev, "calls": "", **shared, **options}.items():
                (self.folder / address / name).write_text(str(value))
            self.facts(address, numa_node=-1, **{f"net/{netdev}/mtu": 1500 for _ in shared})
            (self.folder / "bus/pci/devices" / address / "driver").symlink_to(driver)
        self.prefix = (*home.prefix, "sh", "-c", MOUNT, "sh", self.folder, "env",
                       f"DPDK_STAND_IN={self.folder}", preloading(BUILD / "dpdk-stand-in.so"))

    def facts(self, address, **files):
        sysfs.write(self.folder / "bus/pci/devices" / address, files)

    def huge_pages(self, free):
        """By their size in kB."""
        sysfs.write(self.folder / "mm/hugepages", {f"hugepages-{size}kB/free_hugepages": count
                                                   for size, count in free.items()})

    def calls(self, address):
        return (self.folder / address / "calls").read_text().split()

    def looks_at_link(self, address):
        """Their times, in seconds."""
        return [float(call[5:]) for call in self.calls(address) if call.startswith("link@")]

    def start(self, start, ready=True, **keys):
        """Talk to the daemon within home.entered()."""
        with self.home.entered():
            return start(section("a", "dpdk", tx_device=TX, rx_device=RX, **keys), ready,
                         prefix=self.prefix)
