"""RDMA paths on Soft-RoCE."""
import json
import os
import signal
import socket
from pathlib import Path

import pytest

from harness.client import over_all_tries, value
from harness.cuda import StandIn, assert_every_operand_was_used
from harness.daemon import section
from harness.roce import Roce, ip, load_drivers
from harness.support import process_status, run, wait_for

ROCE = "udp dport 4791"
# The connection manager's own datagrams, opcode 0x64, are not the path's.
DATA = f"{ROCE} @th,64,8 != 0x64"
PORTS = "set ports { type inet_service; flags dynamic; }"
NOTE_PORTS = f"{DATA} ip daddr 10.77.0.2 add @ports {{ udp sport }}"


@pytest.fixture(scope="module")
def roce():
    load_drivers()
    return Roce.on_veth()


@pytest.fixture
def firewall(cleanup):
    def install(rule, sets=""):
        run("nft", "-f", "-", input=f"flush ruleset\ntable inet t {{ {sets}\nchain c {{"
            f" type filter hook input priority 0; {rule}\n}}\n}}\n")
    cleanup.callback(run, "nft", "flush", "ruleset")
    return install


def source_ports():
    listing = json.loads(run("nft", "-j", "list", "set", "inet", "t", "ports").stdout)
    return sorted(listing["nftables"][1]["set"].get("elem", []))


def queue_pairs():
    return {(pair["ifname"], pair["lqpn"])
            for pair in json.loads(run("rdma", "-j", "resource", "show", "qp").stdout)
            if (pair["type"], pair["state"]) == ("RC", "RTS")}


def assert_whole(trial):
    assert trial["received_bytes"] == trial["sent_bytes"] > 0, trial
    assert trial["lost_messages"] == trial["corrupt_messages"] == 0


def test_without_a_device_only_that_path_fails(start):
    daemon = start(section("r", "rdma") + section("u", "udp"), ready=False)
    assert "there is no RDMA device" in daemon.wait_state("r", "failed")["error"]
    daemon.wait_state("u", "warm")


def test_a_warm_path_keeps_its_rate_and_sleeps(start, roce):
    before = roce.received_bytes()
    daemon = start(roce.section("a", size="4K", rate="2Mbit"))
    path = daemon.path("a")
    assert [(path[end]["rdma"]["device"], path[end]["rdma"]["gid"], path[end]["rdma"]["gid_type"])
            for end in ("tx", "rx")] == [("rva", "::ffff:10.77.0.1", "RoCE v2"),
                                         ("rvb", "::ffff:10.77.0.2", "RoCE v2")]

    def keeps_the_rate():
        first = daemon.metrics()
        last = daemon.wait_metric("path_target_bytes_total", first("path_target_bytes_total") + 7e5)
        received, target = (last(name) - first(name)
                            for name in ("path_received_bytes_total", "path_target_bytes_total"))
        assert received < 1.05 * target
        return received > 0.97 * target and last
    metrics = wait_for(keeps_the_rate, "2 Mbit/s")
    assert roce.received_bytes() - before > metrics("path_received_bytes_total")
    assert metrics("path_rtt_seconds_count") > 0 and metrics("rdma_up", device="rvb") == 1
    assert int(process_status(path["rx"]["threads"][0]["tid"])["voluntary_ctxt_switches"]) > 100


@pytest.mark.slow
def test_a_sweep_over_size_op_and_streams_is_verified_and_crosses_the_link(start, roce):
    daemon = start(roce.section("a", warm="no"))
    before = roce.received_bytes()
    sweep = daemon.sweep(size=[16, 4097, "64K", "1100K"], op=["send", "write"], streams=[1, 3],
                         depth=4, verify=True)
    assert len(sweep["cells"]) == 16 and "libibverbs" in sweep["host"]["libraries"]
    for cell in sweep["cells"]:
        assert_whole(cell["trials"][0])
    for cell in daemon.sweep(size=200, op=["send", "write"], depth=[1, "auto"],
                             poll=["spin", "sleep"],
                             verify=True, duration="300ms")["cells"]:
        assert_whole(cell["trials"][0])
        assert value(cell, "throughput_bps") > 0
    for cell in daemon.sweep(size=[16, "1100K"], op="read", streams=2, verify=True,
                             depth=4)["cells"]:
        assert_whole(cell["trials"][0])
    assert roce.received_bytes() - before > sum(
        over_all_tries(cell["trials"][0], "received_bytes") for cell in sweep["cells"])
    assert [roce.counter(device, "send_rnr_err") for device in ("va", "vb")] == [0, 0]


def test_devices_by_name_need_no_connection_manager_and_outlive_their_link(start, roce, firewall):
    firewall(f"{ROCE} @th,64,8 0x64 counter drop; {DATA} ip dscp != 26 drop")
    daemon = start(section("a", "rdma", tx_device="rva", rx_device="rvb:1", size="4K", rate="1Mbit",
                           op="read", flows=4, dscp=26, verify="yes"))
    path = daemon.path("a")
    assert [(path[end]["device"], path[end]["rdma"]["gid"]) for end in ("tx", "rx")] == [
        ("va", "::ffff:10.77.0.1"), ("vb", "::ffff:10.77.0.2")]
    assert not any(made[3] for made in roce.resources().values())

    ip("link set vb down")
    wait_for(lambda: "is down" in daemon.log(), "the link to be missed")
    ip("link set vb up")
    roce.route()
    daemon.wait_ready()

    before = roce.received_bytes()
    cells = daemon.sweep(op=["send", "write", "read"], streams=2, size=4097, depth=8)["cells"]
    for cell in cells:
        assert_whole(cell["trials"][0])
    assert roce.received_bytes() - before > sum(cell["trials"][0]["sent_bytes"] for cell in cells)
    assert "counter packets 0 " in run("nft", "list", "ruleset").stdout


def test_a_device_by_name_takes_no_gid_of_another_namespace(start, roce, namespace, cleanup):
    """That one is IPv4, and so preferred, and its netdev's index means another netdev here."""
    ip("link add vc type veth peer name vd")
    cleanup.callback(ip, "link del vc")
    Roce("vc", "vd", 76)
    ip("address del 10.76.0.2/24 dev vd")
    container = namespace()
    ip(f"link add inner link vd netns {container.name} up type macvlan")
    assert socket.if_indextoname(int(container.ip("link show inner").split(":")[0]))
    container.ip("address add 10.76.0.9/24 dev inner")
    gids = [Path(f"/sys/class/infiniband/rvd/ports/1/gids/{number}") for number in range(8)]
    wait_for(lambda: any("ffff:0a4c:0009" in gid.read_text() for gid in gids), "its GID")
    daemon = start(section("a", "rdma", tx_device="rvc", rx_device="rvd", size="4K", rate="1Mbit"))
    receiver = daemon.path("a")["rx"]
    assert (receiver["device"], receiver["rdma"]["gid"]) == ("vd", "fd76::2")


@pytest.mark.parametrize("addresses", [{}, {"tx_address": "fd77::1", "rx_address": "fd77::2"}],
                         ids=str)
def test_messages_and_echoes_keep_their_class_in_both_families(start, roce, firewall, addresses):
    firewall(f"{DATA} ip dscp != 26 drop; {DATA} ip6 dscp != 26 drop")
    before = roce.received_bytes()
    daemon = start(roce.section("a", size="4K", rate="1Mbit", dscp=26, op="write", **addresses))
    assert daemon.wait_metric("path_rtt_seconds_count", 2)("path_received_bytes_total") > 0
    assert roce.received_bytes() > before + 4096


def test_reads_that_are_lost_are_counted_at_the_receiver(start, roce, firewall):
    daemon = start(roce.section("a", size="16K", op="read", verify="yes", warm="no"))
    firewall(f"{ROCE} ip daddr 10.77.0.2 @th,64,8 0x0e numgen inc mod 50 10 drop")
    before = roce.counter("vb", "completer_retry_err")
    (trial,) = daemon.cell(rate="8Mbit", duration="1s")["trials"]
    assert_whole(trial)
    assert 0 < trial["retransmits"] <= roce.counter("vb", "completer_retry_err") - before


@pytest.mark.parametrize("op", ["send", "write"])
def test_with_one_packet_in_a_hundred_dropped_nothing_is_lost(start, roce, firewall, op):
    daemon = start(roce.section("a", size="16K", rate="8Mbit", op=op, verify="yes"))
    firewall(f"{ROCE} ip daddr 10.77.0.2 numgen inc mod 100 0 drop")
    metrics = daemon.wait_metric("path_retransmits_total", 2)
    assert metrics("path_lost_messages_total") == metrics("path_corrupt_messages_total") == 0

    before = roce.counter("va", "completer_retry_err")
    (trial,) = daemon.cell(rate="8Mbit", duration="2s")["trials"]
    assert_whole(trial)
    assert 0 < trial["retransmits"] <= roce.counter("va", "completer_retry_err") - before
    assert trial["ports"][1]["rdma"]["sequence_errors"] > 0


@pytest.mark.parametrize("packet", ["0x10", "0x13", "0x14", "0x15"],
                         ids=["request", "reply", "confirmation", "goodbye"])
@pytest.mark.slow
def test_a_lost_packet_of_the_connection_manager_fails_no_trial(start, roce, firewall, packet):
    daemon = start(roce.section("a", warm="no", verify="yes"))
    firewall(f"{ROCE} @th,64,8 0x64 @th,352,16 {packet} numgen inc mod 1000 0 counter drop")
    assert_whole(daemon.cell(size="4K", rate="1Mbit", streams=3)["trials"][0])
    assert "counter packets 1 " in run("nft", "list", "ruleset").stdout


@pytest.mark.slow
def test_flows_are_verified_and_each_has_a_source_port(start, roce, firewall):
    daemon = start(roce.section("a", warm="no", verify="yes"))
    firewall(NOTE_PORTS, PORTS)
    sweep = daemon.sweep(size=4097, op=["send", "write"], streams=[1, 2], flows=7,
                         rate=["4Mbit", "max"], duration="500ms")
    for cell in sweep["cells"]:
        assert_whole(cell["trials"][0])
    assert len(sweep["cells"]) == 8 and len(source_ports()) == 7


@pytest.mark.slow
def test_a_ping_pong_visits_every_flow(start, roce, firewall):
    daemon = start(roce.section("a", warm="no", verify="yes"))
    firewall(NOTE_PORTS, PORTS)
    sweep = daemon.sweep(size=64, op=["send", "write", "read"], flows=7, ping_pong=True,
                         duration="1s")
    for cell in sweep["cells"]:
        assert_whole(cell["trials"][0])
        assert value(cell, "rtt_p50_seconds") > 0
    assert len(sweep["cells"]) == 3 and len(source_ports()) == 7


@pytest.mark.slow
def test_dead_flows_hold_up_no_others_and_come_back_on_their_ports(start, roce, firewall):
    firewall(NOTE_PORTS, PORTS)
    daemon = start(roce.section("a", size="1K", rate="1Mbit", flows=8, verify="yes"))
    ports = wait_for(lambda: len(source_ports()) == 8 and source_ports(), "all flows")
    first = queue_pairs()

    def flows(*states):
        return [flow for flow in daemon.get("/api/v1/routes?path=a")["flows"]
                if not states or flow["state"] in states]
    assert sorted(flow["port"] for flow in flows()) == ports

    # One of them dies on the way out, and another on the way back.
    firewall(NOTE_PORTS.replace("10.77.0.2", "10.77.0.1"), PORTS)
    back = wait_for(lambda: len(source_ports()) == 8 and source_ports(), "all flows' answers")
    firewall(f"{DATA} ip daddr 10.77.0.2 udp sport {ports[0]} drop;"
             f"{DATA} ip daddr 10.77.0.1 udp sport {back[4]} drop")
    wait_for(lambda: len(first - queue_pairs()) == 4, "two connections to be given up")
    wait_for(lambda: len(flows("dead")) == 2 and daemon.path("a")["degraded"], "two dead flows")
    assert ports[0] in [flow["port"] for flow in flows("dead")]
    daemon.wait_metric("path_received_bytes_total",
                       daemon.metrics()("path_received_bytes_total") + 3e5)

    firewall("")
    wait_for(lambda: len(queue_pairs()) == 16 and not flows("dead"), "new connections")
    firewall(NOTE_PORTS, PORTS)
    wait_for(lambda: source_ports() == ports, "the same ports")
    metrics = daemon.metrics()
    assert metrics("path_restarts_total") == metrics("path_corrupt_messages_total") == 0
    assert len(first & queue_pairs()) == 12

    firewall(f"{ROCE} drop")
    daemon.wait_state("a", "stalled", "failed")
    firewall(NOTE_PORTS, PORTS)
    wait_for(lambda: source_ports() == ports, "the same ports after a restart")


def test_every_kind_of_fault_is_reported_and_outlived(start, roce, firewall):
    daemon = start(roce.section("a", size="4K", rate="1Mbit"))

    def expect(*causes):
        path = daemon.wait_state("a", "stalled", "failed")
        assert any(cause in daemon.log() for cause in causes), path
        daemon.metrics()

    os.kill(daemon.path("a")["rx"]["pid"], signal.SIGKILL)
    wait_for(lambda: "killed by signal 9" in daemon.log(), "the death to be logged")
    daemon.wait_metric("path_restarts_total", 1)
    daemon.wait_ready()

    ip("link set vb down")
    expect("is down")
    ip("link set vb up")
    roce.route()
    daemon.wait_ready()

    run("rdma", "link", "del", "rvb")
    expect("rvb was removed")
    roce.add_device("vb")
    daemon.wait_ready()

    firewall(f"{ROCE} drop")
    expect("the receiver is silent")
    firewall("")
    daemon.wait_ready()


@pytest.mark.slow
def test_a_hundred_reconnects_leak_nothing(start, roce):
    daemon = start(roce.section("a", size="4K", rate="1Mbit", streams=2))
    pids = [daemon.pid] + [daemon.path("a")[end]["pid"] for end in ("tx", "rx")]

    def after_reconnects(count):
        sweep = daemon.sweep(rate="1Mbit", duration="10ms", warmup=0, repeats=count)
        assert all(trial["status"] != "failed" for trial in sweep["cells"][0]["trials"]), sweep
        daemon.wait_state("a", "warm")
        return (roce.resources(), [len(os.listdir(f"/proc/{pid}/fd")) for pid in pids[1:]],
                [int(process_status(pid)["RssAnon"].split()[0]) for pid in pids[1:]],
                [process_status(pid)["VmPin"] for pid in pids[1:]])
    resources, descriptors, memory, pinned = after_reconnects(10)
    later = after_reconnects(100)
    assert (later[0], later[1], later[3]) == (resources, descriptors, pinned)
    assert all(now - then < 100 for now, then in zip(later[2], memory)), (memory, later[2])


def test_what_cannot_work_says_so_on_that_path_alone(start, roce):
    ip("link add plain up type veth")
    ip("address add 10.79.0.1/24 dev plain")
    broken = {
        "gid": (section("gid", "rdma", rx_address="10.79.0.1"),
                "no RDMA device has a GID for 10.79.0.1"),
        "size": (roce.section("size", size="1G"), "takes messages of at most 8M, not 1G"),
        "depth": (roce.section("depth", depth=8192), "depth: rv"),
        "memory": (roce.section("memory", size="8M", depth=512, verify="yes"),
                   "4G of locked memory"),
        "lock": (roce.section("lock", size="4M"),
                 "memlock limit is 1M, and 6M is needed; set LimitMEMLOCK="),
    }
    daemon = start(roce.section("good", size="4K", rate="1Mbit")
                   + "".join(text for text, _ in broken.values()), ready=False,
                   prefix=["prlimit", "--memlock=1048576", "setpriv", "--bounding-set=-ipc_lock"])
    for name, (_, cause) in broken.items():
        assert cause in daemon.wait_state(name, "failed")["error"]
    daemon.wait_state("good", "warm")


def test_the_daemon_starts_where_rdma_core_is_not_installed(start, roce, cleanup):
    (library,) = Path("/usr/lib").glob("*/librdmacm.so.1")
    cleanup.callback(library.with_suffix(".away").rename, library)
    library.rename(library.with_suffix(".away"))
    daemon = start(roce.section("r") + section("u", "udp"), ready=False)
    assert "library that is not installed" in daemon.wait_state("r", "failed")["error"]
    daemon.wait_state("u", "warm")
    assert "librdmacm" in daemon.log()


def test_the_wire_check_covers_rdma(start, roce):
    run("modprobe", "e1000")
    wait_for(lambda: Path("/sys/class/net/eth1").exists(), "the ports")
    cable = Roce("eth0", "eth1", 78)
    daemon = start(cable.section("cable", warm="no")
                   + cable.section("inside", warm="no", tx_address="10.78.0.2"))
    crossed, inside = daemon.sweep(size="8K", rate="8Mbit", duration="500ms")["cells"]
    assert crossed["wire"] == "crossed" and "foreign_traffic" not in crossed["flags"], crossed
    assert (inside["wire"], inside["status"]) == ("not_crossed", "invalid")
    daemon.stop()
    run("cp", "-r", daemon.state, "/out/crossed")  # for the host's browser


@pytest.mark.parametrize("gpu_has, way", [({"direct": 1, "peermem": 1}, "peermem"),
                                          ({"direct": 1}, "staged"), ({"unified": 1}, "pinned")])
@pytest.mark.slow
def test_a_gpu_works_on_what_arrives_by_the_best_way_there_is(start, roce, tmp_path, gpu_has, way):
    """Soft-RoCE takes no dma-buf, and takes the stand-in's memory only if the CPU can reach it."""
    cuda = StandIn(tmp_path, copy_us=1000, **gpu_has)
    daemon = start(roce.section("a", warm="no", workload="gemm_fp16", gemm_dim=32, depth=8,
                                tx_memory="gpu", rx_memory="gpu", verify=True), prefix=cuda.prefix)
    for request in ({"op": "send", "size": 101}, {"op": "write", "size": "32K"}):
        cell = daemon.cell(rate="2Mbit", duration="300ms", **request)
        assert_every_operand_was_used(cell)
        assert cell["resolved"]["tx_memory"] == cell["resolved"]["rx_memory"] == way
