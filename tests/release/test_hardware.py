"""The command for two hosts, and those rules of hardware that take seconds to show."""
import os
import platform
import shlex
import sys
from pathlib import Path

import pytest

from harness.dpdk import PciPorts
from harness.support import (BUILD, SOURCE, Process, need, need_dpdk, need_program, need_root,
                             need_two_cpus, run, wait_for)

INSIDE = Path(__file__).with_name("inside")
GUEST = (SOURCE / "tests/guest/guest-run", "env", f"WARMWIRE_BUILD={BUILD}",
         f"PYTHONPATH={SOURCE / 'tests'}", "WARMWIRE_PATIENCE=120")


def hardware(link, *arguments):
    login = shlex.join([*link.rx.prefix, "sh", "-c"])
    return link.tx.run(sys.executable, SOURCE / "tests/bench/hardware.py", "--login", login,
                       "--rounds", 1, "--seconds", 1, *arguments, check=False)


def rows_of(table):
    fields = (line.strip("| ").split("|") for line in table.splitlines()[4:])
    return {title.strip(): outcome.strip() for title, _, outcome in fields}


def is_empty(namespace):
    return not run("ip", "netns", "pids", namespace.name).stdout


def test_the_command_reads_a_shaper_and_says_what_has_not_run(link):
    need_program("iperf3")
    need_dpdk()
    link.tx.run(*"tc qdisc replace dev va root tbf rate 100mbit burst 128k limit 8m".split())
    result = hardware(link, "10.77.0.2", "--dpdk", "net_af_packet0,iface=va",
                      "net_af_packet0,iface=vb")
    assert result.returncode == 0, result.stdout + result.stderr
    rows = rows_of(result.stdout)
    ours, theirs = (float(part.split(" (")[0].split()[-1])
                    for part in rows["TCP 1 MiB"].split("; ")[:2])
    assert 0.05 < ours < 0.105 and 0.05 < theirs < 0.105
    assert "ratio" in rows["UDP 1000 B"] and rows["DPDK"].count("verified") == 2
    assert rows["Port counters"].startswith("not run") and "phy" in rows["Port counters"]
    assert rows["RDMA read 64 KiB"].startswith("not run: no RDMA device")
    assert is_empty(link.tx) and is_empty(link.rx)


def test_the_command_fails_for_damaged_messages(link):
    link.cut_datagrams_apart()
    link.shape("20mbit")
    link.rx.filter("udp length 1008 numgen inc mod 20 0 @th,4000,32 set 0xffffffff")
    result = hardware(link, "fd77::2", "--only", "udp")
    assert result.returncode == 1
    assert rows_of(result.stdout)["UDP 1000 B"].startswith("**failed**: Messages with wrong bytes")


@pytest.mark.parametrize("arguments, complaint", [
    ([], "required: PEER"), (["node2"], "not an IP address"),
    (["10.77.0.3"], "does not have the address 10.77.0.3"),
    (["10.77.0.2", "--login", "false"], "no answer through 'false'"),
    (["10.77.0.2", "--peer-source", "/absent"], "has run in /absent"),
    (["10.77.0.2", "--only", "nothing"], "no part")])
def test_the_command_sends_nothing_without_its_peer(link, arguments, complaint):
    link.tx.filter("meta l4proto { tcp, udp } counter", "output")
    result = hardware(link, *arguments)
    assert result.returncode == 2 and complaint in result.stderr
    assert not link.tx.filtered_packets()


def test_a_trial_may_outlast_the_byte_counters_of_its_dpdk_ports(start, tmp_path, namespace):
    ports = PciPorts(tmp_path, namespace(), wrap_bytes=6_000_000)
    daemon = ports.start(start, warm="no")
    with ports.home.entered():
        cell = daemon.cell(rate="8Mbit", duration="8s")
    assert cell["wire"] == "crossed" and cell["trials"][0]["received_bytes"] > 6e6, cell["notes"]


def wait_limit(daemon, limit, poll):
    """A host that stalls hides the limit, so the trial is run again."""
    def shown():
        cell = daemon.cell(duration="1s", warmup="300ms", poll=poll)
        print(cell["limited_by"], cell["notes"], cell["cpus"])
        return cell["limited_by"] == limit and cell
    return wait_for(shown, limit)


@pytest.mark.quiet
def test_a_small_window_is_the_limit(start, switched):
    """Only behind a delay: a bare veth answers within the send, and so fills the sender's CPU."""
    need_two_cpus()
    switched.rx.tune({"ipv4/tcp_rmem": "4096 4096 4096"})
    with switched.queue(0.01):
        cell = wait_limit(start(switched.section("a", "tcp", warm="no")), "window", "sleep")
    assert cell["measures"]["throughput_bps"]["max"] < 8 * 4096 / 0.005


@pytest.mark.quiet
def test_the_cpu_that_takes_the_packets_is_named_when_it_is_full(start, link):
    """RPS sends them to a CPU without our threads, where a long firewall holds each one up."""
    threads, packets = need_two_cpus()
    link.tx.run("ethtool", "-K", "va", "tso", "off", "gso", "off")
    link.rx.run("sh", "-c", f"echo {1 << packets:x} >/sys/class/net/vb/queues/rx-0/rps_cpus")
    link.tx.run("sh", "-c", f"echo {1 << threads:x} >/sys/class/net/va/queues/rx-0/rps_cpus")
    link.rx.filter("; ".join(["meta l4proto tcp counter"] * 5000))
    cell = wait_limit(start(link.section("a", "tcp", warm="no", tx_cpus=threads, rx_cpus=threads)),
                      "receiver_cpu", "sleep")
    assert cell["causes"]["interrupt_cpu_full"][0].startswith(f"CPU {packets}, on which the rec")


@pytest.fixture
def qemu():
    need_root()
    need(platform.machine() == "x86_64", "an x86-64 host")
    need_program("qemu-system-x86_64")


def run_in_guest(file, *options, **environment):
    run(GUEST[0], *options, *GUEST[1:], sys.executable, "-B", "-m", "pytest", "--assert=plain",
        INSIDE / file, env={**os.environ, **environment}, timeout=900)


def test_a_guest_whose_network_comes_late(qemu):
    run_in_guest("test_late_network.py", "--systemd", GUEST_CPUS="1")


def test_a_guest_with_nohz_full_and_room_for_1100_cpus(qemu):
    run_in_guest("test_large_host.py", GUEST_CPUS="3", GUEST_MEM="2G",
                 GUEST_APPEND="nohz_full=2 isolcpus=2 possible_cpus=1100")


def test_a_guest_with_cgroups_of_version_2(qemu):
    run(*GUEST, "sh", "-ec", 'mount -t cgroup2 c /sys/fs/cgroup; exec "$@"', "sh", "env", "CI=1",
        sys.executable, "-B", "-m", "pytest", "--assert=plain", INSIDE.parent / "test_cgroups.py",
        timeout=900)


def test_a_guest_whose_namespaces_share_an_rdma_device(qemu):
    run_in_guest("test_shared_rdma.py", GUEST_CPUS="1")


def test_libfabrics_verbs_provider_on_soft_roce(qemu):
    run_in_guest("test_ofi_verbs.py", GUEST_MEM="2G")


def test_the_command_races_perftest_between_two_guests(qemu, tmp_path, cleanup):
    need_program("ib_read_bw")

    def boot(number):
        network = (f"-netdev stream,id=n0,addr.type=unix,addr.path={tmp_path}/cable,server="
                   f"{'on' if number == 2 else 'off'} "
                   f"-device e1000,netdev=n0,romfile=,mac=52:54:00:00:00:0{number}")
        return cleanup.enter_context(Process(
            *GUEST, INSIDE / "roce-host", number, env={
                **os.environ, "GUEST_QEMU": network, "GUEST_OUT": str(tmp_path),
                "GUEST_CPUS": "1"}))

    peer = boot(2)
    wait_for((tmp_path / "listening").exists, "the peer", patience=240)
    assert (boot(1).wait(), peer.wait()) == (0, 0)
    for name, operation in (("address", "write"), ("name", "read")):
        outcome = rows_of((tmp_path / name).read_text())[f"RDMA {operation} 64 KiB"]
        assert all(part in outcome for part in ("verified", "`crossed`", f"ib_{operation}_bw "))
