"""DPDK on virtual devices. The guests have the PCI ones."""
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from harness.client import over_all_tries, value
from harness.cuda import MODULE, StandIn
from harness.daemon import IDLE, section, settled_counts
from harness.dpdk import RX, TX, PciPorts
from harness.flows import count_by_ports
from harness.support import (BUILD, PATIENCE, SOURCE, Process, cpu_seconds, is_alive, need,
                             need_dpdk, process_status, run, wait_for)

MEMIF = {"tx_device": "net_memif", "rx_device": "net_memif"}
PACKET = {"tx_device": "net_af_packet0,iface=va", "rx_device": "net_af_packet0,iface=vb"}


@pytest.fixture(autouse=True)
def built():
    need_dpdk()


def is_exact(cell):
    (trial,) = cell["trials"]
    return (trial["sent_messages"] == trial["received_messages"] > 0
            and not trial["duplicate_messages"] and not trial.get("corrupt_messages"))


def test_the_sample_runs_without_privileges_and_sleeps(start, as_nobody):
    daemon = start((SOURCE / "etc/dpdk-memif.conf").read_text(), **as_nobody)
    path = daemon.path("memif")
    assert path["wire"] == "local" and path["tx"]["mac"] != path["rx"]["mac"]
    assert int(process_status(path["rx"]["pid"])["CapPrm"], 16) == 0
    began, used = time.monotonic(), [cpu_seconds(path[end]["pid"]) for end in ("tx", "rx")]
    metrics = daemon.wait_metric("path_rtt_seconds_count", 6, path="memif")
    for end, before in zip(("tx", "rx"), used):
        assert cpu_seconds(path[end]["pid"]) - before < (time.monotonic() - began) / 2
    assert metrics("path_lost_messages_total") == metrics("path_stray_messages_total") == 0


def test_every_size_arrives_whole(start):
    daemon = start(section("a", "dpdk", warm="no", **MEMIF))
    sweep = daemon.sweep(size=[16, 17, 86, 87, 1472, 1473, 9188, 9189], verify=[False, True],
                         duration="30ms")
    assert len(sweep["cells"]) == 14 and all(map(is_exact, sweep["cells"]))
    assert ["9188" in cell["reason"] for cell in sweep["skipped"]] == [True, True]
    assert re.match(r"\d\d\.\d\d", sweep["host"]["libraries"]["dpdk"])


@pytest.mark.parametrize("streams, rx_queues", [(2, "auto"), (1, 3), (3, 1), (2, 5)])
def test_each_queue_has_a_thread_that_gets_its_share(start, streams, rx_queues):
    daemon = start(section("a", "dpdk", streams=streams, rx_queues=rx_queues, **MEMIF))
    receivers = streams if rx_queues == "auto" else rx_queues
    path = daemon.path("a")
    for end, count in (("tx", streams), ("rx", receivers)):
        pins = [os.sched_getaffinity(thread["tid"]) for thread in path[end]["threads"]]
        assert pins == [{cpu} for cpu in path[end]["cpus"]] and len(pins) == count
    cell = daemon.cell(verify=True, rate="200Mbit", duration="400ms")
    assert is_exact(cell) and cell["resolved"]["rx_queues"] == receivers
    assert all(thread["useful_ratio"] > 0 for thread in cell["cpus"])
    assert "rtt_p50_seconds" in cell["measures"]
    assert daemon.path("a")["rx"]["pid"] == path["rx"]["pid"]


def test_paths_run_side_by_side_and_the_options_of_one_end_hold_for_both(start):
    server = f"net_memif0, role=server, socket=/tmp/wwtest-{os.getpid()}, socket-abstract=no, id=7"
    daemon = start(section("a", "dpdk", **MEMIF) + section("b", "dpdk", **MEMIF)
                   + section("c", "dpdk", tx_device=server, rx_device="net_memif1"))
    assert all(map(is_exact, daemon.sweep(duration="30ms")["cells"]))
    assert not Path(f"/tmp/wwtest-{os.getpid()}").exists()


@pytest.mark.parametrize("size, option, slots, slot", [
    (86, "", 4096, 128), (87, "", 1024, 1600), (86, ",rsize=8", 256, 128),
    (86, ",bsize=4096", 1024, 4096)])
def test_small_frames_get_a_longer_ring_unless_told_otherwise(start, size, option, slots, slot):
    daemon = start(section("a", "dpdk", size=size, tx_device="net_memif",
                           rx_device="net_memif" + option))
    maps = Path(f"/proc/{daemon.path('a')['rx']['pid']}/maps").read_text()
    first, last = re.search(r"^(\w+)-(\w+) .*memif_region", maps, re.MULTILINE).groups()
    # A ring each way, with a descriptor of 16 bytes for each slot.
    assert int(last, 16) - int(first, 16) == pytest.approx(2 * slots * (slot + 16), abs=8192)


def leftovers():
    """Those of libfabric's workers belong to other tests."""
    sockets = re.findall(r"@warmwire-\w+-doomed", Path("/proc/net/unix").read_text())
    files = [file for folder in ("/run/dpdk", "/tmp/dpdk", "/dev/hugepages", "/dev/shm")
             for file in Path(folder).glob("*warmwire*") if not file.match("warmwire-ofi-*")]
    return sorted(set(sockets)) + files


@pytest.mark.parametrize("end", ["tx", "rx"])
def test_a_killed_end_leaves_nothing_behind_and_comes_back(start, end):
    daemon = start(section("doomed", "dpdk", poll="spin", **MEMIF))
    before = daemon.path("doomed")
    assert len(leftovers()) == 1
    os.kill(before[end]["pid"], signal.SIGKILL)
    daemon.wait_metric("path_restarts_total", 1)
    daemon.wait_state("doomed", "warm")
    assert re.search(f"failed: {end}: process .* signal 9", daemon.log())
    assert not is_alive(before["tx"]["pid"]) and not is_alive(before["rx"]["pid"])
    daemon.reload(IDLE)
    wait_for(lambda: not leftovers(), "the socket to go")


@pytest.mark.parametrize("streams, rx_queues", [(1, 1), (2, 3), (3, 2)])
def test_loss_is_exact_while_tcp_and_udp_share_the_link(start, switched, streams, rx_queues):
    switched.middle.filter("ip daddr 198.18.0.2 numgen inc mod 100 0 counter drop",
                           "ingress device pa", "netdev")
    daemon = start(switched.section("a", "dpdk", streams=streams, rx_queues=rx_queues, **PACKET)
                   + switched.section("tcp", "tcp") + switched.section("udp", "udp") + IDLE)
    metrics = daemon.wait_metric("path_lost_messages_total", 20, path="a")
    assert metrics("path_stray_messages_total", path="a") > 0
    assert metrics("path_rtt_seconds_count", path="a") > 0
    for name in ("tcp", "udp"):
        assert daemon.path(name)["state"] == "warm"
        assert metrics("path_lost_messages_total", path=name) == 0
    assert metrics("path_info", path="a", tx_device="va", rx_device="vb") == 1
    counts = settled_counts(daemon)
    assert counts["lost"] == switched.middle.filtered_packets() == -(-counts["sent"] // 100)
    assert counts["received"] == counts["sent"] - counts["lost"]
    assert counts["late"] == counts["duplicate"] == 0


@pytest.mark.parametrize("streams, rx_queues", [(1, 1), (2, 4)])
def test_flows_differ_in_source_port_whatever_the_queues(start, switched, streams, rx_queues):
    switched.middle.filter("udp sport 7709 udp length 1008 counter drop", "ingress device pa",
                           "netdev")
    take = count_by_ports(switched.rx)
    daemon = start(switched.section("a", "dpdk", streams=streams, rx_queues=rx_queues, flows=50,
                                    rx_port=7700, rate="4M", verify="yes", **PACKET) + IDLE)
    assert daemon.wait_metric("path_lost_messages_total", 5, path="a")(
        "path_rtt_seconds_count", path="a") > 0
    counts, seen = settled_counts(daemon), take()
    assert set(seen) == {(7700 + flow, 7700 + flow % rx_queues) for flow in range(50) if flow != 9}
    assert counts["lost"] == switched.middle.filtered_packets()
    assert counts["received"] == sum(seen.values()) and counts["corrupt"] == 0


def test_a_memif_carries_more_flows_than_queues(start):
    daemon = start(section("a", "dpdk", streams=2, flows=101, verify="yes", **MEMIF) + IDLE)
    daemon.wait_metric("path_rtt_seconds_count", 3, path="a")
    counts = settled_counts(daemon)
    assert counts["sent"] == counts["received"] and counts["lost"] == counts["corrupt"] == 0


def test_a_trial_reads_the_share_that_was_dropped(start, switched):
    switched.middle.filter("ip daddr 198.18.0.2 numgen inc mod 10 0 counter drop",
                           "ingress device pa", "netdev")
    daemon = start(switched.section("a", "dpdk", warm="no", **PACKET))
    cell = daemon.cell(rate="20Mbit", duration="500ms", rx_queues=2, verify=True)
    assert over_all_tries(cell["trials"][0], "lost_messages") == switched.middle.filtered_packets()
    assert value(cell, "loss_ratio") == pytest.approx(0.1, abs=0.002)
    assert cell["wire"] == "unknown" and cell["trials"][0]["corrupt_messages"] == 0


def test_verify_finds_what_a_switch_has_damaged(start, switched):
    """No byte of a body is ever 0xff."""
    switched.middle.filter("ip daddr 198.18.0.2 numgen inc mod 10 0 counter @th,808,8 set 0xff",
                           "ingress device pa", "netdev")
    daemon = start(switched.section("a", "dpdk", warm="no", **PACKET))
    cell = daemon.cell(rate="20Mbit", verify=True)
    assert "corrupt" in cell["flags"]
    assert over_all_tries(cell["trials"][0], "corrupt_messages") \
        == switched.middle.filtered_packets()


@pytest.mark.parametrize("size", [16, 8972])
def test_the_kernel_takes_the_frames_for_valid_udp(start, link, size):
    link.tx.ip("link set va mtu 9000")
    link.rx.ip("link set vb mtu 9000")
    with Process(*link.rx.prefix, sys.executable, SOURCE / "tests/harness/listener.py", 7700,
                 stdout=subprocess.PIPE, text=True) as listener:
        start(link.section("a", "dpdk", tx_address="10.77.0.1", rx_address="10.77.0.2",
                           rx_port=7700, size=size, rate="100k", dscp=46, **PACKET))
        assert listener.communicate(timeout=PATIENCE)[0] == f"{size} 10.77.0.1 {46 << 2}\n"


def test_a_switch_with_a_small_mtu_is_named(start, switched):
    switched.tx.ip("link set va mtu 9000")
    switched.middle.ip("link set pa mtu 9000")
    switched.rx.ip("link set vb mtu 9000")
    daemon = start(switched.section("a", "dpdk", size=4000, **PACKET), ready=False)
    assert "compare the MTUs" in daemon.wait_state("a", "stalled")["error"]


@pytest.mark.parametrize("keys, expected", [
    ({"tx_device": "ff:1f.6", "rx_device": "ff:1f.7"},
     ["no PCI device 0000:ff:1f.7", "dpdk-devbind.py"]),
    ({**PACKET, "rx_device": "net_af_packet0,iface=absent"}, ["rx: ", "No such device", "check"]),
    ({"tx_device": "net_nonesuch0", "rx_device": "net_nonesuch0"}, ["net_nonesuch0", "check"]),
    ({**PACKET, "size": 1473}, ["MTU of 1501", "lower size to 1472", "ip link set v"]),
    ({**PACKET, "rx_device": "net_af_packet0,iface=vb,qpairs=1", "rx_queues": 2},
     ["rx_queues: ", "at most 1"]),
    ({**PACKET, "dpdk_args": "--nonsense"}, ["does not start", "check dpdk_args"]),
    ({**PACKET, "dpdk_args": "--help"}, ["DPDK gave up", "check dpdk_args"]),
])
def test_a_fault_fails_one_path_with_cause_and_remedy(start, link, keys, expected):
    daemon = start(link.section("a", "dpdk", **keys) + link.section("b", "udp"), ready=False)
    error = daemon.wait_state("a", "failed")["error"]
    assert all(part in error for part in expected), error
    daemon.wait_state("b", "warm")


def test_an_abort_of_dpdk_fails_one_path(start, link, cleanup):
    # DPDK loads no driver from below a folder that anyone can write to, such as /tmp.
    folder = cleanup.enter_context(tempfile.TemporaryDirectory(dir="/var/cache"))
    keys = {**PACKET, "dpdk_args": f"-d {shutil.copy(BUILD / 'panic.so', folder)}"}
    test_a_fault_fails_one_path_with_cause_and_remedy(
        start, link, keys, ["DPDK aborted", "the test asked for it", "check dpdk_args"])


@pytest.mark.parametrize("config, expected", [
    (section("a", "dpdk", tx_device="01:00.0", rx_device="0000:01:00.0"),
     [":4: rx_device:", "tx end of [path a]", "virtual function"]),
    (section("a", "dpdk", tx_device="1:0.0", rx_device="1:0.1")
     + section("b", "dpdk", tx_device="0000:01:00.1,dv_flow_en=0", rx_device="2:0.0"),
     [":7: tx_device:", "rx end of [path a]", "virtual function"]),
    (section("a", "dpdk", rx_device="net_memif"), ["tx_device: missing"]),
    (section("a", "dpdk", tx_device="net_af_packet0,iface=x", rx_device="net_af_packet0,iface=x"),
     ["rx_device: the other end has that iface"]),
    (section("a", "dpdk", tx_device="1:0.0", rx_device="1:0.1", tx_address="198.18.0.2"),
     ["tx_address: the other end has that address"]),
    (section("a", "dpdk", dpdk_args="--in-memory"), ["leave out --in-memory"]),
    (section("a", "dpdk", tx_device="eth0"), ["net_af_packet,iface=eth0"]),
    (section("a", "dpdk", tx_device="01:00.8"), ["not a PCI address"]),
    (section("a", "dpdk", tx_device="net_af_packet0"), ["iface=NAME"]),
    (section("a", "dpdk", tx_device="net_memif", rx_device="01:00.0"), ["another at the other"]),
    (section("a", "dpdk", tx_device="net_memif,role=server", rx_device="net_memif,role=server"),
     ["role=client"]),
    (section("a", "dpdk", rx_address="::1", **MEMIF), ["rx_address:", "IPv4"]),
    (section("a", "dpdk", dpdk_args="-n 4 -l 0-3", **MEMIF), ["leave out -l", "tx_cpus"]),
    (section("a", "udp", dpdk_args="-n 4"), ["does not apply to udp"]),
    (section("a", "tcp", rx_queues=2), ["does not apply to tcp"]),
])
def test_the_check_refuses(tmp_path, config, expected):
    (tmp_path / "my.conf").write_text(config)
    result = run(BUILD / "warmwired", "--check", "--config", tmp_path / "my.conf", check=False)
    assert result.returncode == 2 and all(part in result.stderr for part in expected)


def test_a_class_that_a_switch_rewrites_is_an_incident(start, switched):
    switched.middle.filter("ip dscp set 10", hook="forward", family="bridge")
    daemon = start(section("a", "dpdk", tx_netns=switched.tx.name, rx_netns=switched.rx.name,
                           rate="1M", dscp=26, **PACKET))
    (found,) = wait_for(lambda: daemon.get("/api/v1/incidents?kind=remarked")["incidents"], "it")
    assert (found["value"], found["usual"]) == (10, 26)


def test_af_packet_leaves_a_promiscuous_device_so(start, link):
    link.rx.ip("link set vb promisc on")
    start(link.section("a", "dpdk", **PACKET))
    assert "PROMISC" in link.rx.ip("link show vb") and "PROMISC" not in link.tx.ip("link show va")


@pytest.fixture
def pci(tmp_path, namespace, cleanup):
    def make(*arguments, **options):
        ports = PciPorts(tmp_path, namespace(), *arguments, **options)
        cleanup.enter_context(ports.home.entered())
        return ports
    return make


def wait_error(daemon, part):
    return wait_for(lambda: part in (error := daemon.path("a")["error"] or "") and error, part)


def test_mlx5_leaves_the_host_as_it_was(start, pci):
    ports = pci("mlx5_core")
    ports.home.ip("link set vb down")
    daemon = ports.start(start, ready=False)
    assert "'ip link set vb up'" in wait_error(daemon, "vb is down")
    assert "state DOWN" in ports.home.ip("link show vb")
    ports.home.ip("link set vb up")
    daemon.wait_ready()
    assert not list(ports.var_tmp.iterdir())
    assert "--iova-mode=va" in ports.calls(RX)


def test_buffers_that_a_driver_has_attached_are_detached(start, pci):
    daemon = pci("mlx5_core", strides=1).start(start)
    # The pool's cache hands out next what came back last.
    metrics = daemon.wait_metric("path_received_messages_total", 2000)
    assert metrics("path_restarts_total") == 0 and "stride" not in daemon.log()


def test_a_nic_without_rules_spreads_by_hash_and_keeps_its_fast_path(start, pci):
    ports = pci(two_queues=1)
    ports.start(start, streams=2)
    assert "all_queues" in ports.calls(RX) and "vector_transmit" in ports.calls(TX)
    assert "--iova-mode=va" not in ports.calls(RX)


def test_each_end_says_why_its_gpu_memory_is_staged(start, pci, tmp_path):
    need(MODULE.exists(), "a build with CUDA")
    ports = pci()
    ports.prefix += StandIn(tmp_path, direct=0).prefix
    cell = ports.start(start, warm="no", tx_memory="gpu", rx_memory="gpu").cell(rate="1M")
    assert [note.split(": ")[1] for note in cell["causes"]["staged_memory"]] == [
        "the GPU has no GPUDirect RDMA.", "the driver cannot split a frame between two buffers."]


def test_a_link_that_is_down_is_looked_at_rarely(start, pci):
    ports = pci("mlx5_core", no_link=1)
    daemon = ports.start(start, ready=False)
    (looks, *_) = wait_for(lambda: [each for each in map(ports.looks_at_link, (TX, RX))
                                    if len(each) >= 12], "12 looks")
    assert looks[11] - looks[9] > 0.9
    for end in (TX, RX):
        (ports.folder / end / "no_link").unlink()
    daemon.wait_ready()


def test_advice_names_the_size_of_huge_page_and_an_unknown_node(start, pci):
    ports = pci()
    ports.huge_pages({64: 0, 2048: 0, 524288: 0})
    daemon = ports.start(start, ready=False)
    assert re.search(r"hugepages/hugepages-2048kB/nr_hugepages by \d\d ",
                     wait_error(daemon, "too few huge pages"))
    ports.facts(RX, numa_node=31)
    ports.huge_pages({2048: 512})
    assert "update DPDK" in wait_error(daemon, f"{RX} is on NUMA node 31")
