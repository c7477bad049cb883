"""Small stand-ins for parts of sysfs and procfs."""
import os


def write(root, files):
    """Each file appears whole, so that a daemon that is reading never sees half of one."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        (root / ".next").write_text(f"{content}\n")
        os.replace(root / ".next", path)


def rdma_port(root, device, counters, hw_counters=None):
    folder = root / f"class/infiniband/{device}/ports/1"
    write(folder, {"state": "4: ACTIVE", "rate": "400 Gb/sec (4X NDR)", "link_layer": "InfiniBand",
                   **{f"counters/{name}": count for name, count in counters.items()},
                   **{f"hw_counters/{name}": count for name, count in (hw_counters or {}).items()}})
    return folder


def nic(root, namespace, device, **files):
    """Makes a veth of the namespace look like a NIC's function; "__" in a name is "/"."""
    index = namespace.run("cat", f"/sys/class/net/{device}/ifindex").stdout.strip()
    facts = {"ifindex": index, "type": 1, "flags": "0x1003", "carrier": 1, "speed": 200000,
             "mtu": 1500, "device__numa_node": 0, **files}
    write(root / "class/net" / device,
          {name.replace("__", "/"): fact for name, fact in facts.items()})
