"""A path for each device, the GPU that is nearest to it, and what the doctor says of both."""
import json
import os
import re

import pytest

from harness import sysfs
from harness.cuda import MODULE, StandIn
from harness.daemon import schedule, section
from harness.gpu_host import (FIRST_GPU_BUS, GPU_OF_RAIL, GpuHost, config_space, gpu_address,
                              nic_address, node_of_rail)
from harness.infiniband import LIBRARY as VERBS, Subnet
from harness.nic import Nics
from harness.support import BUILD, need, run, wait_for

QUIET = {"rate": "1Mbit", "size": 1000, "poll": "sleep"}


def check(tmp_path, config):
    (tmp_path / "conf").write_text(config)
    return run(BUILD / "warmwired", "--check", "--config", tmp_path / "conf", check=False)


def doctor(root, *options):
    (root / "conf").write_text(f"[daemon]\nsysfs_root = {root}\nprocfs_root = {root}/proc\n")
    return run(BUILD / "warmwire", "doctor", "--config", root / "conf", *options, check=False)


def findings(root, name):
    return [each for each in json.loads(doctor(root, "--json").stdout)["findings"]
            if each["check"] == name and each["level"] != "ok"]


def names(daemon):
    return [path["name"] for path in daemon.status()["paths"]]


def test_a_device_that_one_host_lacks_is_named_and_the_config_is_the_same(cluster):
    hosts = cluster(2, rails=3)
    hosts.hosts[1].namespace.ip("link set rail2 down")
    hosts.hosts[1].namespace.ip("link set rail2 name spare")
    first, second = hosts.start(
        section("net", "udp", devices="rail*", peer="next:1", tx_cpus="none", rx_cpus="none",
                **QUIET) + schedule("last", path="net.rail2"), ready=False)
    assert names(first) == ["net.rail0", "net.rail1", "net.rail2"]
    assert names(second) == names(first)[:2]
    for rail in 0, 1:
        path = first.wait_state(f"net.rail{rail}", "warm")
        assert [path[end]["address"] for end in ("tx", "rx")] \
            == [f"10.{101 + rail}.0.{host}" for host in (1, 2)]
    # Until its next try, the path's error is that node2 had yet to start.
    wait_for(lambda: first.wait_state("net.rail2", "failed")["error"]
             == "rx at node2: it has no device rail2", "the missing device to be named")
    assert "this host has no device rail2" in second.cli("sweep", "--run", "last",
                                                         check=False).stderr
    one, other = wait_for(lambda: (seen := first.get("/api/v1/fleet")["hosts"])
                          and all("config" in host for host in seen) and seen, "both hosts")
    assert one["config"] == other["config"]

    hosts.hosts[1].namespace.ip("link set spare name rail2 up")
    for node in first, second:
        node.wait_state("net.rail2", "warm")
    assert [cell["path"] for cell in second.sweep(path="net", rate="1M")["cells"]] == names(first)
    hosts.hosts[1].namespace.ip("link del rail1")
    wait_for(lambda: "there is no device rail1" in (second.path("net.rail1")["error"] or ""),
             "the path of a device that has gone to fail")


def test_globs_choose_devices_and_a_section_that_has_none_fails(start, tmp_path):
    for device in "net/ib0 net/ib10 net/ib2 net/eth0 infiniband/ibp1s0 infiniband/mlx5_0".split():
        (tmp_path / "class" / device).mkdir(parents=True)
    (tmp_path / "class/net/ib_is_a_file").touch()
    daemon = start(f"[daemon]\nsysfs_root = {tmp_path}\n"
                   + section("a", "tcp", devices="ib*, ib2 gone", warm="no")
                   + section("b", "rdma", devices="ib* mlx5_[0,3] eth?", warm="no")
                   + section("a.ib10", "udp", warm="no")
                   + section("c", "tcp", devices="mlx5_*"), ready=False)
    assert names(daemon) == "a.gone a.ib0 a.ib2 b.eth0 b.ibp1s0 b.mlx5_0 a.ib10 c".split()
    assert daemon.path("a.ib10")["transport"] == "udp"
    assert daemon.wait_state("c", "failed")["error"] == "no network device matches mlx5_*"


def test_a_check_names_the_devices_that_this_host_lacks(tmp_path):
    (tmp_path / "class/infiniband/mlx5_0").mkdir(parents=True)
    result = check(tmp_path, f"[daemon]\nsysfs_root = {tmp_path}\n"
                   + section("a", "rdma", devices="mlx5_0;mlx5_1 ; a comment")
                   + section("b", "tcp", devices="ib*"))
    assert result.returncode == 0 and result.stdout.splitlines()[1:] == [
        "Path a.mlx5_1: this host has no device mlx5_1.",
        "Path b: on this host, no network device matches ib*."]


def test_devices_that_would_make_too_many_paths_make_none(tmp_path):
    for number in range(3):
        (tmp_path / f"class/net/ib{number}").mkdir(parents=True)
    config = f"[daemon]\nsysfs_root = {tmp_path}\n[fleet]\nhosts = n[1-600]\n"
    assert "has 3 paths" in check(tmp_path, config + section("a", "tcp", devices="ib*",
                                                             peer="next:341")).stdout
    assert "over 1024 paths" in check(tmp_path, config + section("a", "tcp", devices="ib*",
                                                                 peer="next:342")).stdout


@pytest.mark.parametrize("transport, keys, cause", [
    ("rdma", {"devices": "mlx5_[0-11]"}, "brackets match one character"),
    ("rdma", {"devices": "mlx5_{0,1}"}, "is not a device's name"),
    ("rdma", {"devices": "mlx5_[0-7"}, "is not a device's name"),
    ("rdma", {"devices": "mlx5_0:1,mlx5_1:1"}, "leave out the port"),
    ("rdma", {"devices": ","}, "lists no device"),
    ("tcp", {"devices": "ib*", "rx_device": "ib0"}, "leave out rx_device"),
    ("tcp", {"devices": "ib*", "tx_netns": "a"}, "leave out tx_netns"),
    ("dpdk", {"devices": "ib*"}, "does not apply to dpdk"),
    ("rdma", {"tx_device": "mlx5_0:one"}, "the port is not a number"),
    ("rdma", {"tx_device": "mlx5_0/1"}, "such as eth0, mlx5_0 or mlx5_0:2"),
    ("tcp", {"tx_device": "mlx5_0:1"}, "not the name of a network device"),
    ("tcp", {"gpu": "same"}, "or write 'auto'"),
    ("tcp", {"rx_gpu": 256}, "or write 'auto'")])
def test_what_is_refused(tmp_path, transport, keys, cause):
    result = check(tmp_path, section("a", transport, **keys))
    assert result.returncode == 2 and cause in result.stderr


def cuda_of_gpu_host(tmp_path, **options):
    need(MODULE.exists(), "a build with CUDA")
    return StandIn(tmp_path, gpus=8, first_bus=FIRST_GPU_BUS, expect_gpu=-1, **options)


def with_adapters(subnet, root, rails, **facts):
    """Returns a GpuHost, and its side of the subnet."""
    host = GpuHost(root)
    adapters = subnet.host(root)
    for rail in rails:
        host.name_rail(rail)
        adapters.add(f"mlx5_{rail}", **facts)
    return host, adapters


TEN_LINES = """[path rail]
transport = rdma
devices = mlx5_*
peer = node2
tx_memory = gpu
rx_memory = gpu
gpu = auto
verify = yes
size = 4K
rate = 200kbit
"""


def test_ten_lines_keep_eight_rails_warm_each_with_its_gpu_and_its_cores(cluster, tmp_path):
    hosts, subnet, nodes, machines = cluster(2, rails=0), Subnet(tmp_path), [], []
    cuda = cuda_of_gpu_host(tmp_path, direct=1)
    for member in hosts.hosts:
        host, adapters = with_adapters(subnet, tmp_path / f"sys{member.number}", range(8), dmabuf=1)
        member.prefix = (*member.prefix, *adapters.prefix, *cuda.prefix)
        machines.append((host, adapters))
        nodes.append(member.start(hosts.config(TEN_LINES).replace(
            "[daemon]\n", f"[daemon]\nsysfs_root = {host.root}\n")))
    sender, (host, adapters) = nodes[0], machines[0]
    assert names(sender) == [f"rail.mlx5_{rail}" for rail in range(8)]
    for rail, name in enumerate(names(sender)):
        sender.wait_state(name, "warm")
        scrape = sender.wait_metric("path_received_bytes_total", 1, path=name)
        assert scrape("path_corrupt_messages_total", path=name) == 0
        for role in "tx", "rx":
            end = sender.path(name)[role]
            assert (end["device"], end["memory"]) == (f"mlx5_{rail}:1", "dmabuf")
            assert [end["gpu"][key] for key in ("index", "nic", "distance")] \
                == [GPU_OF_RAIL[rail], nic_address(rail), "PIX"]
            assert scrape("gpu_end_info", path=name, end=role, gpu=GPU_OF_RAIL[rail]) == 1
            (thread,) = end["threads"]
            assert os.sched_getaffinity(thread["tid"]) <= set(host.cpus[node_of_rail(rail)])

    refused = sender.cell(path="rail.mlx5_0", rx_gpu=5, rate="1M")
    assert "offers only rx_gpu = auto" in refused["error"]
    adapters.add("mlx5_8")
    assert sender.wait_state("rail.mlx5_8", "failed")["error"] \
        == "rx at node2: it has no device mlx5_8"


@pytest.fixture
def one_rail(start, tmp_path):
    """Returns the host, CUDA, and a daemon whose path "a" goes from GPU to GPU on one rail."""
    def start_rail(rail, gpu_has, **facts):
        host, adapters = with_adapters(Subnet(tmp_path), tmp_path / "sys", [rail], **facts)
        cuda = cuda_of_gpu_host(tmp_path, **gpu_has)
        (cuda.folder / "libmlx5.so.1").symlink_to(VERBS)
        return host, cuda, start(f"[daemon]\nsysfs_root = {host.root}\n" + section(
            "a", "rdma", tx_device=f"mlx5_{rail}", rx_device=f"mlx5_{rail}", tx_memory="gpu",
            rx_memory="gpu", gpu="auto", warm="no", **QUIET),
            prefix=(*adapters.prefix, *cuda.prefix))
    return start_rail


def notes(cell, cause):
    return cell.get("causes", {}).get(cause)


def test_a_result_tells_of_a_gpu_that_is_far_from_the_nic(one_rail):
    _, _, daemon = one_rail(0, {"direct": 1})
    near, beside, far = daemon.sweep(rx_gpu=["same", 0, 7], rate="1M")["cells"]
    assert [cell["resolved"]["rx_gpu"]["distance"] for cell in (near, beside, far)] \
        == ["PIX", "NODE", "SYS"]
    assert near["resolved"]["rx_memory"] == "peermem" and not notes(near, "far_gpu")
    assert notes(far, "far_gpu") == [
        f"GPU 7 is SYS from the NIC {nic_address(0)}, so GPUDirect goes through the CPU, which "
        f"NCCL avoids. GPU {GPU_OF_RAIL[0]} is nearer."]


@pytest.mark.parametrize("direct, reason", [
    (0, "the GPU has no GPUDirect RDMA"),
    (1, "mlx5_0 refuses a dma-buf (Operation not supported), and nvidia-peermem is not loaded")])
def test_staged_memory_says_why_and_is_on_the_adapters_node(one_rail, direct, reason):
    _, cuda, daemon = one_rail(0, {"direct": direct}, peermem=0)
    cell = daemon.cell(rate="1M")
    assert cell["resolved"]["tx_gpu"]["staged_because"] == reason
    assert notes(cell, "staged_memory") == [f"The memory of GPU 2 was staged: {reason}."]
    # Of what CUDA pins, the adapter touches only the receiver's region, of which each try has one.
    preferred_node_0, tries = "1 1", 1 + ("discarded" in cell["trials"][0])
    assert (cuda.folder / "pinned").read_text().splitlines().count(preferred_node_0) == tries


def test_data_direct_reaches_the_gpu_beside_the_adapters_second_function(one_rail):
    second = "0000:60:00.0"
    host, _, daemon = one_rail(8, {"direct": 1, "coherent": 1}, dmabuf=1,
                               data_direct=f"/devices/pci0001:03/{second}")
    host.add(host.add(host.function(gpu_address(3)).parents[1]), "dma", second)
    plain, verified = daemon.sweep(verify=[False, True], rate="1M")["cells"]
    assert [cell["resolved"][end] for cell in (plain, verified)
            for end in ("tx_memory", "rx_memory")] == ["data_direct"] * 3 + ["dmabuf"]
    assert plain["resolved"]["rx_gpu"] == {"index": 3, "pci": gpu_address(3).upper(),
                                           "nic": second, "distance": "PIX"}
    assert verified["resolved"]["rx_gpu"]["nic"] == nic_address(8)
    (trial,) = verified["trials"]
    assert trial["received_messages"] > trial["corrupt_messages"] == 0
    assert not notes(verified, "far_gpu")


def test_the_adapter_is_found_under_a_vlan_or_a_bridge_in_a_namespace(start, namespace, tmp_path):
    host, home, inner = GpuHost(tmp_path / "sys"), namespace(), namespace()
    nics, cuda = Nics(tmp_path, home), cuda_of_gpu_host(tmp_path)
    for rail in 1, 2, 4, 7:
        inner.ip(f"link add eth{rail} up type veth")
        nics.adopt(f"eth{rail}").write("bus", nic_address(rail).encode())
    for command in ("add upper up link eth7 type macvlan", "add alike up type bridge",
                    "add unlike up type bridge", "set eth1 master alike", "set eth2 master unlike",
                    "set eth4 master unlike"):
        inner.ip(f"link {command}")
    config = f"[daemon]\nsysfs_root = {host.root}\n"
    for number, device in enumerate(("upper", "alike", "unlike")):
        inner.ip(f"address add 10.9.{number}.1/24 dev {device}")
        config += section(device, "udp", tx_device=device, rx_device=device, tx_netns=inner.name,
                          rx_netns=inner.name, rx_cpus="none", rx_memory="gpu", gpu="auto", **QUIET)
    with home.entered():
        daemon = start(config, prefix=(*nics.prefix, *cuda.prefix))
        paths = {path["name"]: path for path in daemon.status()["paths"]}
    for name, rail in ("upper", 7), ("alike", 1):
        gpu = paths[name]["rx"]["gpu"]
        assert (gpu["index"], gpu["nic"]) == (GPU_OF_RAIL[rail], nic_address(rail))
        assert paths[name]["tx"]["threads"][0]["cpu"] in host.cpus[node_of_rail(rail)]
    assert not {"nic", "distance"} & set(paths["unlike"]["rx"]["gpu"])


def rail_host(root):
    host = GpuHost(root)
    for rail in range(9):
        host.name_rail(rail)
        sysfs.rdma_port(root, f"mlx5_{rail}", {})
    return host


def test_the_doctor_prints_a_config_for_the_rails(tmp_path):
    rail_host(tmp_path)
    sysfs.write(tmp_path, {"class/infiniband/mlx5_3/ports/1/state": "1: DOWN"})
    printed = doctor(tmp_path, "--rails", "node[1-4]").stdout
    for rail, gpu in enumerate(GPU_OF_RAIL):
        assert re.search(f"mlx5_{rail} .*node {node_of_rail(rail)}, PIX from GPU "
                         f"{gpu_address(gpu)}\n", printed)
    assert re.search("mlx5_8 .* NODE from GPU .*; left out", printed)
    assert "link_speed = 400Gbit" in printed and "hosts = node[1-4]" in printed
    (tmp_path / "token").write_text("0123456789abcdef0123456789abcdef\n")
    for config in (printed.replace("/etc/warmwire", str(tmp_path)),
                   doctor(tmp_path, "--rails").stdout):
        result = check(tmp_path, config)
        assert "valid, and has 16 paths" in result.stdout, result.stderr
    assert "needs two hosts" in doctor(tmp_path, "--rails", "node1").stderr


def test_cards_with_a_second_port_still_take_their_gpus_in_turn(tmp_path):
    host = rail_host(tmp_path)
    for rail in 4, 5:
        host.add(host.function(nic_address(rail)).parent, "nic", nic_address(rail)[:-1] + "1")
    printed = doctor(tmp_path, "--rails").stdout
    for rail in 4, 5:
        assert re.search(f"mlx5_{rail} .* GPU {gpu_address(GPU_OF_RAIL[rail])}\n", printed)


def test_the_doctor_takes_no_ethernet_port_for_a_rail_and_no_sdr_for_a_speed(tmp_path):
    rail_host(tmp_path)
    ports = {f"mlx5_{rail}/ports/1/rate": "10 Gb/sec (4X SDR)" for rail in range(9)}
    sysfs.write(tmp_path / "class/infiniband", {**ports, "mlx5_5/ports/1/link_layer": "Ethernet",
                                                "mlx5_5/ports/1/state": "1: DOWN"})
    printed = doctor(tmp_path, "--rails").stdout
    assert "devices = mlx5_0 mlx5_1 mlx5_2 mlx5_3 mlx5_4 mlx5_6 mlx5_7\n" in printed
    assert "link_speed" not in printed


def test_the_doctor_checks_the_rdma_devices_of_a_config(tmp_path):
    rail_host(tmp_path)
    sysfs.write(tmp_path / "class/infiniband", {"mlx5_3/ports/1/state": "2: INIT",
                                                "mlx5_5/ports/1/rate": "200 Gb/sec (2X NDR)"})
    (tmp_path / "own").write_text(f"[daemon]\nsysfs_root = {tmp_path}\n" + section(
        "r", "rdma", devices="mlx5_[0-7] mlx5_9", link_speed="400G"))
    result = run(BUILD / "warmwire", "doctor", "--config", tmp_path / "own", check=False)
    assert re.findall("warning +links +path (.*)", result.stdout) == [
        "r.mlx5_3: mlx5_3 is not active", "r.mlx5_5: mlx5_5 runs at 200Gbit, not at link_speed",
        "r.mlx5_9: mlx5_9 is not there"]


def test_the_doctor_knows_acs_the_iommu_and_slow_links(tmp_path):
    host = rail_host(tmp_path)
    nic, gpu, storage = map(host.function, (nic_address(0), gpu_address(5), nic_address(8)))
    # None of these is in the way: a root port, validation alone, an idle GPU, a NIC without a GPU.
    (nic.parents[2] / "config").write_bytes(config_space(0x1d))
    (nic.parent / "config").write_bytes(config_space(0x01))
    sysfs.write(gpu, {"current_link_speed": "2.5 GT/s PCIe"})
    sysfs.write(storage, {"iommu_group/type": "DMA-FQ"})
    sysfs.write(nic, {"iommu_group/type": "identity"})
    assert not [each for name in ("ACS", "IOMMU", "PCIe tree") for each in findings(tmp_path, name)]

    (gpu.parent / "config").write_bytes(config_space(0x1d)[:64])
    assert [each["remedy"] for each in findings(tmp_path, "ACS")] == ["run this as root"]
    (gpu.parent / "config").write_bytes(config_space(0x1d))
    (acs,) = findings(tmp_path, "ACS")
    assert acs["level"] == "warning" and acs["finding"].endswith(f" at {gpu.parent.name}")

    sysfs.write(nic, {"iommu_group/type": "DMA-FQ", "current_link_speed": "16.0 GT/s PCIe"})
    (iommu,) = findings(tmp_path, "IOMMU")
    assert iommu["finding"].endswith(f" for {nic.name}")
    sysfs.write(gpu, {"current_link_width": 8})
    sysfs.write(nic.parents[1], {"current_link_width": 4})
    assert [each["finding"].split(";")[0] for each in findings(tmp_path, "PCIe tree")] == [
        f"the switch {nic.parents[1].name} above adapter {nic.name} runs at Gen5 x4",
        f"adapter {nic.name} runs at Gen4 x16", f"GPU {gpu.name} runs at Gen1 x8"]


@pytest.mark.parametrize("kilobytes, pages", [(2048, 512), (524288, 2), (1048576, 1)])
def test_the_doctor_asks_for_a_gigabyte_of_huge_pages_of_any_size(tmp_path, kilobytes, pages):
    sysfs.write(tmp_path, {"proc/meminfo": f"HugePages_Free: 0\nHugepagesize:  {kilobytes} kB"})
    assert findings(tmp_path, "huge pages")[0]["remedy"] == f"sysctl vm.nr_hugepages={pages}"
