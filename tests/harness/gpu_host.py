"""The sysfs of a host with two NUMA nodes, eight GPUs, eight rails and a NIC for storage.

On node 0 each GPU has a switch and an adapter to itself. On node 1 two of each share a switch.
"""
import os
import struct

from harness import sysfs
from harness.support import need

# Of mlx5_N: its GPU in CUDA's order, which is not that of the adapters.
GPU_OF_RAIL = [2, 3, 0, 1, 6, 7, 4, 5]
FIRST_GPU_BUS = 0x8a
GEN5 = {"speed": "32.0 GT/s PCIe", "width": 16}
KINDS = {"bridge": ("0x060400", "0x1000", "0xc030"), "gpu": ("0x030200", "0x10de", "0x2330"),
         "nic": ("0x020700", "0x15b3", "0x1021"), "dma": ("0x080100", "0x15b3", "0x2100")}


def gpu_address(gpu):
    return f"0000:{FIRST_GPU_BUS + gpu:02x}:00.0"


def nic_address(rail):
    return f"0000:{0x40 + rail:02x}:00.0"


def node_of_rail(rail):
    return rail // 4


def config_space(acs_control):
    """As root reads it. AER is at 0x100, and points to ACS."""
    space = bytearray(4096)
    struct.pack_into("<I", space, 0x100, 0x148 << 20 | 1 << 16 | 0x01)
    struct.pack_into("<IHH", space, 0x148, 1 << 16 | 0x0d, 0x5f, acs_control)
    return bytes(space)


class GpuHost:
    def __init__(self, root):
        self.root, self.buses = root, 0
        cpus = sorted(os.sched_getaffinity(0))
        need(len(cpus) > 1, "two CPUs")
        self.cpus = [cpus[:len(cpus) // 2], cpus[len(cpus) // 2:]]
        sysfs.write(root, {
            "devices/system/cpu/online": ",".join(map(str, cpus)),
            "devices/system/node/online": "0-1",
            **{f"devices/system/node/node{node}/cpulist": ",".join(map(str, its))
               for node, its in enumerate(self.cpus)}})
        (root / "bus/pci/devices").mkdir(parents=True)
        for rails in [0], [1], [2], [3], [4, 5], [6, 7]:
            switch = self.add(self.root_port(node_of_rail(rails[0])))
            for rail in rails:
                self.add(self.add(switch), "nic", nic_address(rail))
                self.add(self.add(switch), "gpu", gpu_address(GPU_OF_RAIL[rail]))
        self.add(self.root_port(0), "nic", nic_address(8))

    def root_port(self, node):
        bridge = self.root / f"devices/pci0001:{self.buses:02x}"
        sysfs.write(bridge, {"numa_node": node})
        return self.add(bridge)

    def add(self, parent, kind="bridge", address=None):
        self.buses += 1
        folder = parent / (address or f"0001:{self.buses:02x}:00.0")
        sysfs.write(folder, {
            "numa_node": (parent / "numa_node").read_text().strip(),
            **dict(zip(("class", "vendor", "device"), KINDS[kind])),
            **{f"{which}_link_{what}": value for which in ("current", "max")
               for what, value in GEN5.items()}})
        (folder / "config").write_bytes(config_space(0))
        (self.root / "bus/pci/devices" / folder.name).symlink_to(folder)
        return folder

    def function(self, address):
        return (self.root / "bus/pci/devices" / address).resolve()

    def name_rail(self, rail):
        """Returns the folder of the RDMA device, which has no port yet."""
        folder = self.root / f"class/infiniband/mlx5_{rail}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "device").symlink_to(self.function(nic_address(rail)))
        return folder
