"""InfiniBand's counters, in a stand-in sysfs with the counts of veths or of stand-in adapters."""
import os
import signal

from harness import sysfs
from harness.cluster import rail
from harness.daemon import section
from harness.infiniband import Subnet
from harness.support import wait_for

STATISTICS = "/sys/class/net/rail0/statistics"


def link_file(file, target):
    (file.parent / ".link").symlink_to(target)
    os.replace(file.parent / ".link", file)


def infiniband_host(root, host, partition):
    """rail0 is IPoIB's netdev on mlx5_0, or a partition of it. mlx5_1 has no netdev."""
    address = f"00:00:10:49:fe:80:{'00:' * 6}b8:59:9f:03:00:00:00:0{host.number}"
    parent = "ib0" if partition else "rail0"
    if partition:
        host.namespace.ip("link add ib0 up type veth")
    sysfs.nic(root, host.namespace, parent, type=32, address=address)
    if partition:
        sysfs.write(root / "class/net/rail0", {
            "ifindex": host.namespace.run("cat", "/sys/class/net/rail0/ifindex").stdout.strip(),
            "iflink": (root / "class/net/ib0/ifindex").read_text().strip(),
            "type": 32, "mtu": 1500, "address": address})
    sysfs.rdma_port(root, "mlx5_1", {"symbol_error": 0})
    port = sysfs.rdma_port(root, "mlx5_0", {"symbol_error": 0, "link_downed": 0,
                                            "local_link_integrity_errors": 0}, {"lifespan": 10})
    sysfs.write(root / "class/infiniband/mlx5_0", {
        "sys_image_guid": f"b859:9f03:0000:000{host.number}", f"device/net/{parent}/dev_port": 0})
    for file, count in (("hw_counters/rx_bytes", "rx_bytes"), ("hw_counters/tx_bytes", "tx_bytes"),
                        ("counters/port_rcv_packets", "rx_packets"),
                        ("counters/port_xmit_packets", "tx_packets")):
        link_file(port / file, f"{STATISTICS}/{count}")
    return port


def incident(node, device, kind):
    return wait_for(lambda: [each for each in node.get("/api/v1/incidents")["incidents"]
                             if (each.get("device"), each["kind"]) == (device, kind)], kind)[0]


def test_a_failing_cable_flags_the_trial_and_opens_an_incident(cluster, tmp_path):
    hosts = cluster(2)
    paths = rail(0, "udp", peer="node2", batch=1) + section(
        "bare", "rdma", tx_device="mlx5_1", rx_device="mlx5_1", peer="node2", link_speed="800G",
        warm="no")
    ports, nodes = [], []
    for host in hosts.hosts:
        root = tmp_path / f"sys{host.number}"
        ports.append(infiniband_host(root, host, partition=host.number == 2))
        nodes.append(host.start(hosts.config(paths).replace(
            "[daemon]\n", f"[daemon]\nsysfs_root = {root}\nsample_interval = 250ms\n")))
    sender, receiver = nodes

    def trial():
        (only,) = sender.cell(path="rail0", rate="20M", duration="300ms")["trials"]
        return only

    wait_for(lambda: sender.path("rail0")["wire"] == "crossed", "the warm traffic's verdict")
    sound = trial()
    assert sound["wire"] == "crossed" and "link_errors" not in sound["flags"]
    # Ethernet's headers, as the veth counts them, and InfiniBand's 2 bytes of CRC.
    measures = sound["measures"]
    assert 1.043 < measures["wire_bps"] / measures["throughput_bps"] < 1.05

    link_file(ports[1] / "counters/symbol_error", f"{STATISTICS}/rx_packets")
    sysfs.write(ports[0], {"counters/local_link_integrity_errors": 15})
    failing = trial()
    assert "link_errors" in failing["flags"] and failing["status"] != "valid"
    assert "On rail0 at node2, symbol_error rose by" in str(failing["notes"])
    assert "On rail0, local_link_integrity_errors is stuck" in str(failing["notes"])
    assert sound["measures"]["link_errors"] == 0
    assert f"symbol_error rose by {failing['measures']['link_errors']}." in str(failing["notes"])
    limited = sender.cell(path="rail0", rate="20M", max_link_errors=0)
    assert limited["comparison"]["limits"]["max_link_errors"]["state"] == "missed"
    assert "symbol_error rose by" in incident(receiver, "mlx5_0/1", "link_errors")["summary"]
    assert max(filter(None, receiver.get("/api/v1/series?device=mlx5_0/1")["measures"]["rx_bps"]))

    slow = incident(sender, "mlx5_1/1", "link_degraded")
    assert (slow["value"], slow["usual"]) == (400e9, 800e9)
    assert not sender.status().get("sample_errors")


def test_queue_pairs_with_no_ip_address_have_their_ports_judged(start, tmp_path):
    host = Subnet(tmp_path).host()
    far = [host.add(f"mlx5_{n}", sys_image_guid=f"b859:9f03:0:{n}") for n in range(2)][1]
    daemon = start(f"[daemon]\nsysfs_root = {host.sysfs}\nsample_interval = 250ms\n" + section(
        "a", "rdma", tx_device="mlx5_0", rx_device="mlx5_1", size="4K", rate="2Mbit", poll="sleep"),
        prefix=host.prefix)
    wait_for(lambda: daemon.path("a")["wire"] == "crossed", "the warm traffic's verdict")
    sound = daemon.cell(op="read", rate="10Mbit", duration="200ms")
    assert sound["wire"] == "crossed" and not {"link_errors", "foreign_traffic"} & {*sound["flags"]}

    link_file(far.folder / "counters/symbol_error", "port_rcv_packets")
    failing = daemon.cell(rate="10Mbit", duration="200ms")
    assert failing["causes"]["link_errors"][0].startswith("On mlx5_1/1, symbol_error rose by")
    assert "symbol_error rose by" in incident(daemon, "mlx5_1/1", "link_errors")["summary"]

    os.kill(daemon.wait_state("a", "warm")["rx"]["pid"], signal.SIGSTOP)
    assert incident(daemon, "mlx5_0/1", "down")["path"] == "a"
