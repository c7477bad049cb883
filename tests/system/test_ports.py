"""Watching ports and RDMA devices, and the commands that look at the host."""
import json
import os
import signal

import pytest

from harness import sysfs
from harness.daemon import section
from harness.nic import Nics
from harness.support import BUILD, children_of, process_status, run, wait_for


def warmwire(*arguments, prefix=(), **options):
    return run(*prefix, BUILD / "warmwire", *arguments, **options)


def watch(start, root, ports):
    return start(f"[daemon]\nsysfs_root = {root}\nports = {ports}\nsample_interval = 100ms\n")


def test_rdma_counters_are_scaled_wrapped_and_known_to_stick(start, tmp_path):
    port = sysfs.rdma_port(tmp_path, "mlx5_0", {
        "port_rcv_data": 1000, "port_xmit_data": 2 ** 32 - 1, "link_downed": 255,
        "symbol_error": 255, "port_rcv_errors": "N/A (no PMA)"},
        {"out_of_buffer": 2 ** 32 - 10, "packet_seq_err": 500, "lifespan": 12, 'a "b", c': 1})
    sysfs.rdma_port(tmp_path, "other0", {"port_rcv_data": 1})
    daemon = watch(start, tmp_path, "mlx5_*")
    metrics = daemon.wait_metric("rdma_up", 1, device="mlx5_0", port=1)
    assert metrics("rdma_rx_bytes_total") == 4000 and metrics("rdma_tx_bytes_total") is None
    assert {labels["event"] for labels, _ in metrics.find("rdma_saturated")} == {
        "link_downed", "port_xmit_data"}
    assert {labels["event"] for labels, _ in metrics.find("rdma_events_total")} == {
        "link_downed", "symbol_error", "out_of_buffer", "packet_seq_err", r'a \"b\", c'}
    assert metrics("sample_errors_total", source="rdma:mlx5_0/1") == 0
    check = run("promtool", "check", "metrics",
                input=daemon.request("GET", "/metrics").body.decode())
    assert check.stdout + check.stderr == ""

    sysfs.write(port, {"hw_counters/out_of_buffer": 5, "hw_counters/packet_seq_err": 7})
    daemon.wait_metric("rdma_events_total", 507, event="packet_seq_err")
    metrics = daemon.wait_metric("rdma_events_total", 2 ** 32 + 5, event="out_of_buffer")
    assert metrics("rdma_events_total", event="out_of_buffer") == 2 ** 32 + 5

    sysfs.write(port, {"hw_counters/out_of_buffer": "N/A"})
    wait_for(lambda: not daemon.metrics().find("rdma_events_total", event="out_of_buffer"),
             "its absence")
    sysfs.write(port, {"hw_counters/out_of_buffer": 6})
    daemon.wait_metric("rdma_events_total", 2 ** 32 + 6, event="out_of_buffer")


def test_an_rdma_port_keeps_to_60_series_and_keeps_its_errors(start, tmp_path):
    sysfs.rdma_port(tmp_path, "bnxt_re0", {"port_rcv_data": 1, "port_xmit_data": 1},
                    {"zz_retransmits": 3, **{f"count_{n}": n for n in range(150)}})
    metrics = watch(start, tmp_path, "bnxt_re0").wait_metric("rdma_up", 1)
    assert sum("bnxt_re0" in str(labels) for _, labels, _ in metrics.samples) == 60
    assert metrics("rdma_events_total", event="zz_retransmits") == 3


def test_a_bad_file_or_a_hanging_device_costs_only_that_source(start, tmp_path):
    good, odd, hanging = (sysfs.rdma_port(tmp_path, name, {"port_rcv_data": 1, "link_downed": 2})
                          for name in ("good", "odd", "hanging"))
    (odd / "counters/unreadable").mkdir()
    (odd / "counters/text").write_text("many\n")
    (odd / "counters/new\nline").write_text("1\n")
    daemon = watch(start, tmp_path, "*")
    daemon.wait_metric("rdma_up", 1, device="hanging")
    os.mkfifo(hanging / "counters/never")

    daemon.wait_metric("sample_errors_total", 2, source="rdma:hanging/1")
    sysfs.write(good, {"counters/port_rcv_data": 2})
    metrics = daemon.wait_metric("rdma_rx_bytes_total", 8, device="good")
    assert metrics("rdma_up", device="hanging") is None
    assert [labels["event"] for labels, _ in metrics.find("rdma_events_total", device="odd")] == [
        "link_downed"]
    assert metrics("sample_errors_total", source="rdma:odd/1") > 0
    assert metrics("sample_errors_total", source="rdma:good/1") == 0
    assert "does not answer" in daemon.status()["sample_errors"]["rdma:hanging/1"]
    listed = json.loads(warmwire("ports", "--json", "--sysfs-root", tmp_path).stdout)["rdma"]
    assert [port.get("rx_bytes") for port in listed] == [8, None, 4]

    os.rename(hanging / "counters/never", tmp_path / "fifo")
    (tmp_path / "fifo").write_text("1\n")
    daemon.wait_metric("rdma_up", 1, device="hanging")


def test_stale_values_are_withdrawn_and_a_dead_probe_is_replaced(start, tmp_path):
    sysfs.rdma_port(tmp_path, "mlx5_0", {"port_rcv_data": 1})
    daemon = watch(start, tmp_path, "mlx5_0")
    daemon.wait_metric("rdma_up", 1)
    (probe,) = (pid for pid in children_of(daemon.pid)
                if process_status(pid)["Name"] == "warmwire-probe")
    os.kill(probe, signal.SIGSTOP)
    wait_for(lambda: daemon.metrics()("rdma_up") is None, "the values to be withdrawn")
    os.kill(probe, signal.SIGKILL)
    assert daemon.wait_metric("rdma_up", 1)("sample_errors_total", source="probe") == 1


def test_a_missing_port_is_an_error_of_its_own_until_it_appears(start, namespace):
    home = namespace()
    daemon = start(section("a", "udp", tx_netns=home.name, rx_netns=home.name, rx_device="late0",
                           warm="no"))
    daemon.wait_metric("sample_errors_total", 1, source=f"port:{home.name}/late0")
    home.ip("link add late0 type veth peer name late1")
    metrics = daemon.wait_metric("port_info", 1, device="late0", driver="veth")
    assert metrics("port_up",
                   device="late0") == 0 and metrics("port_speed_bytes_per_second") is None
    assert metrics("port_up", device="late1") is None


SAVED = {
    "ixgbe": ("rx_bytes: 1\n rx_bytes_nic: 900\n rx_pb_3_pxon: 2\n rx_pb_3_pxoff: 5\n",
              {"phy_rx_bytes": 900, "rx_pause_frames": 7, 'rx_pause_frames{priority="3"}': 7}),
    "e1000e": ("rx_bytes: 900\nrx_missed_errors: 4\n", {"phy_rx_bytes": 900, "rx_discards": 4}),
    "mlx5_core": ("\ufeff$ ethtool -S eth0\r\nNIC statistics:\r\n\trx_bytes: 1\r\n"
                  "\trx_bytes_phy: 1,234,567 Bps\r\n\trx_symbol_err_phy : 3",
                  {"phy_rx_bytes": 1234567, "symbol_errors": 3}),
    "mlx5": ("rx_out_of_buffer: 2\nrx_bytes_phy: 0\ntx_bytes_phy: 0\nrx_crc_errors_phy: 0\n",
             {"out_of_buffer": 2}),
    "bnxt_en": ("[0]: rx_bytes: 1\nrx_bytes: 900\nrx_bits: 7200\n", {"phy_rx_bytes": 900}),
    "ice": ("rx_unicast.nic: 1\nrx_multicast.nic: 2\nrx_broadcast.nic: 4\ntx_unicast.nic: 1\n",
            {"phy_rx_packets": 7}),
    "i40e": ("rx_bytes: 1\nport.rx_bytes: 900\n", {"phy_rx_bytes": 900}),
    "cxi_eth": ("rx_ok_ieee: 1\nrx_ok_opt: 2\ngood_cw: 9\ncorrected_cw: 5\n",
                {"phy_rx_packets": 3, "fec_corrected_blocks": 5}),
    "ena": ("pps_allowance_exceeded: 6\nconntrack_allowance_available: 9\n",
            {"allowance_exceeded": 6, 'allowance_exceeded{allowance="pps"}': 6}),
    "igb": ("rx_bytes: 900\nrx_no_buffer_count: 4\n", {"phy_rx_bytes": 900, "out_of_buffer": 4}),
    "iavf": ("rx_bytes: 900\nrx_discards: 4\n", {"out_of_buffer": 4}),
    "tg3": ("rx_octets: 900\nrx_xon_pause_rcvd: 1\nrx_xoff_pause_rcvd: 2\nrx_fcs_errors: 5\n",
            {"phy_rx_bytes": 900, "crc_errors": 5, "rx_pause_frames": 3,
             'rx_pause_frames{priority="global"}': 3}),
    "bnx2x": ("[0]: rx_discards: 1\nrx_bytes: 900\nrx_discards: 4\nrx_brb_discard: 1\n"
              "rx_brb_truncate: 2\n", {"out_of_buffer": 4, "rx_discards": 3}),
    "qede": ("rx_ucast_bytes: 900\nno_buff_discards: 4\nrx_crc_errors: 5\n",
             {"out_of_buffer": 4, "crc_errors": 5}),
    "rvu-nicpf": ("rx_bytes: 1\ncgx_rxstat0: : 7\ncgx_rxstat1: : 900\ncgx_txstat4: : 800\n",
                  {"phy_rx_packets": 7, "phy_rx_bytes": 900, "phy_tx_bytes": 800}),
    "octeon_ep": ("rx_bytes: 1\nrx_hw_bytes: 900\nrx_err_pkts: 5\n", {"phy_rx_bytes": 900}),
    "sfc": ("port_rx_bytes: 964\nport_rx_good_bytes: 900\nport_rx_bad: 1\nrx_bad: 8\n",
            {"phy_rx_bytes": 900, "crc_errors": 1}),
    "cxgb4": ("rx_octets_ok           : 900\nrx_ppp3_frames         : 2\n",
              {"phy_rx_bytes": 900, "rx_pause_frames": 2, 'rx_pause_frames{priority="3"}': 2}),
    "ionic": ("rx_bytes: 1\noctets_rx_ok: 0\noctets_tx_ok: 0\nframes_rx_bad_fcs: 0\n"
              "hw_rx_over_errors: 4\n", {"out_of_buffer": 4}),
    "mana": ("hc_rx_bytes: 900\nhc_rx_discards_no_wqe: 4\n", {"out_of_buffer": 4}),
    "gve": ("rx_bytes: 900\nrx_dropped: 9\nrx_skb_alloc_fail: 4\n", {"out_of_buffer": 4}),
    "unheard_of": ("rx_bytes: 1\neth-mac-OctetsReceivedOK: 900\n", {"phy_rx_bytes": 900}),
}


@pytest.mark.parametrize("driver", SAVED)
def test_a_saved_listing_is_read_by_its_driver(driver):
    text, expected = SAVED[driver]
    listing = warmwire("ports", "--ethtool", "-", "--driver", driver, "--json", input=text).stdout
    assert json.loads(listing)["ports"][0]["counters"] == expected


def test_a_driver_without_a_table_is_not_taken_for_one_of_a_like_name():
    listing = warmwire("ports", "--ethtool", "-", "--driver", "ixgbevf", input="rx_bytes_nic: 9")
    assert "ixgbevf has no table" in listing.stdout and "phy_rx" not in listing.stdout
    assert "ixgbe" not in listing.stdout.replace("ixgbevf", "")


def test_irdma_counts_bytes_for_each_ip_version(tmp_path):
    sysfs.rdma_port(tmp_path, "irdma0", {}, {"ip4InOctets": 900, "ip6InOctets": 50,
                                             "ip4OutOctets": 7, "ip6OutOctets": 1})
    (port,) = json.loads(warmwire("ports", "--json", "--sysfs-root", tmp_path).stdout)["rdma"]
    assert (port["rx_bytes"], port["tx_bytes"]) == (950, 8)


@pytest.mark.parametrize("text, arguments, reason", [
    ("rx_bytes: 1", [], "needs --driver"),
    ("no stats available", ["--driver=ice"], "no line"),
    ("rx_bytes: 1\nrx_bytes_phy: 1.2e9", ["--driver=mlx5"], "line 2: rx_bytes_phy"),
    ("rx_bytes: 1\nrx_bytes: 2", ["--driver=mlx5"], "more than one listing"),
])
def test_a_wrong_listing_is_refused(text, arguments, reason):
    result = warmwire("ports", "--ethtool", "-", *arguments, input=text, check=False)
    assert result.returncode == 2 and reason in result.stderr


def test_ports_looks_into_namespaces(link):
    ports = json.loads(warmwire("ports", "--json", "v[ab]").stdout)["ports"]
    assert {(link.tx.name, "va", True), (link.rx.name, "vb", True)} <= {
        (port.get("netns"), port["device"], port["up"]) for port in ports}


@pytest.fixture
def spark(namespace, tmp_path):
    """One card that shows two ports as four functions, and a representor."""
    home = namespace()
    for pair in ("z0 type veth peer name y1", "x0 type veth peer name w1", "rep type veth"):
        home.ip(f"link add {pair}")
    for device, name in (("z0", "p0"), ("y1", "p1"), ("x0", "p0"), ("w1", "p1"), ("rep", "pf0vf0")):
        sysfs.nic(tmp_path, home, device, phys_port_name=name, phys_switch_id="c0ffee",
                  device__current_link_speed="16.0 GT/s PCIe", device__current_link_width=4,
                  device__max_link_speed="32.0 GT/s PCIe", device__max_link_width=4)
    return home


def test_functions_of_one_port_are_known_as_such(spark, tmp_path):
    ports = json.loads(warmwire("ports", "--json", "--sysfs-root", tmp_path,
                                prefix=spark.prefix).stdout)
    assert {port["device"]: port.get("same_port_as") for port in ports["ports"]} == {
        "z0": "x0", "x0": "z0", "y1": "w1", "w1": "y1", "rep": None}
    assert ports["ports"][0]["pcie"] == {"generation": 4, "width": 4, "max_generation": 5,
                                         "max_width": 4}


def test_loopback_picks_one_function_of_each_port_and_spares_one_in_use(spark, tmp_path):
    def plan(*devices):
        return warmwire("loopback", "up", *devices, "--dry-run", "--json", "--sysfs-root", tmp_path,
                        prefix=spark.prefix, check=False)
    before = spark.ip("address")
    assert [end["port_name"] for end in json.loads(plan().stdout)["ends"]] == ["p0", "p1"]
    assert spark.ip("address") == before
    assert "one physical port" in plan("z0", "x0").stderr
    sysfs.write(tmp_path, {"class/net/y1/carrier": 0, "class/net/w1/carrier": 0})
    assert "may not share a cable" in plan().stderr

    for change in ("link set z0 up", "address add 10.77.0.1/24 dev z0",
                   "route add default via 10.77.0.9"):
        spark.ip(change)
    for refusal in (plan(), plan("z0", "y1")):
        assert refusal.returncode == 2 and "z0 carries a route in use, to default" in refusal.stderr


def test_loopback_down_restores_each_kind_of_address(spark, tmp_path):
    """In a mount namespace, so that the plan and the namespaces go into a /run of their own."""
    sysfs.write(tmp_path, {"class/net/z0/mtu": 1400})
    for change in ("link set z0 mtu 1400 up", "link set y1 up",
                   "address add 10.9.0.1/23 brd + dev z0 metric 300",
                   "address add 10.8.0.1 peer 10.8.0.2/32 dev z0 label z0:a scope link",
                   "address add fd09::1/64 dev y1 noprefixroute"):
        spark.ip(change)
    script = f"""mount -t tmpfs none /run && ip -j address > {tmp_path}/before &&
        "$0" loopback up z0 y1 --sysfs-root {tmp_path} > {tmp_path}/config &&
        "$0" loopback down --json && ip -j address > {tmp_path}/after"""
    down = json.loads(spark.run("unshare", "-m", "sh", "-c", script, BUILD / "warmwire").stdout)

    def state(name):
        keys = "local address prefixlen broadcast label scope metric noprefixroute".split()
        return {link["ifname"]: (link["mtu"], "UP" in link["flags"],
                                 [list(map(entry.get, keys)) for entry in link["addr_info"]
                                  if not entry["local"].startswith("fe80:")])
                for link in json.loads((tmp_path / name).read_text())}
    assert "# z0 is in warmwire-a, with MTU 9000" in (tmp_path / "config").read_text()
    assert not down["up"] and "ip netns delete warmwire-b" in down["commands"]
    assert state("after") == state("before")


def test_the_doctor_gives_a_remedy_for_each_finding(spark, tmp_path):
    sysfs.write(tmp_path, {
        "devices/system/cpu/online": "0-3", "devices/system/cpu/isolated": "3",
        "devices/system/cpu/cpu2/cpufreq/scaling_governor": "powersave",
        "proc/interrupts": "CPU0 CPU1 CPU2 CPU3\n 7: 0 0 0 9 PCI nvme0\n 8: 0 0 0 9 PCI moved",
        "proc/irq/8/effective_affinity_list": "0", "proc/sys/net/core/rmem_max": 212992,
        "class/net/x0/mtu": 9000})
    config = tmp_path / "warmwire.conf"
    config.write_text(f"[daemon]\nsysfs_root = {tmp_path}\nprocfs_root = {tmp_path}/proc\n"
                      + section("a", "udp", tx_device="z0", rx_device="x0", tx_cpus=2,
                                link_speed="100G"))
    result = warmwire("doctor", "--json", "--config", config, prefix=spark.prefix, check=False)
    findings = json.loads(result.stdout)["findings"]
    assert result.returncode == 1
    assert all(finding.get("remedy") for finding in findings if finding["level"] != "ok")
    for check, words in [("isolation", "isolcpus=2-3"), ("governor", "powersave"),
                         ("interrupts", "CPUs 2-3: 7 (nvme0)'"), ("huge pages", "nr_hugepages"),
                         ("socket buffers", "212992"), ("links", "200Gbit"), ("MTU", "x0 has 9000"),
                         ("PCIe", "Gen4 x4"),
                         ("port sharing", "both ends are on one physical port")]:
        assert any(finding["check"] == check and words in str(finding)
                   for finding in findings), check
    assert {"memlock", "FEC"} <= {finding["check"] for finding in findings}


def test_the_doctor_finds_a_paths_ports_by_their_addresses(link, tmp_path):
    link.rx.ip("link set vb mtu 1400 down")
    (tmp_path / "conf").write_text(link.section("a", "tcp", tx_address="10.77.0.1"))
    report = warmwire("doctor", "--config", tmp_path / "conf", check=False).stdout
    assert "path a: vb is down" in report and "va has 1500 and vb has 1400" in report


def test_fec_and_light_come_through_ethtool(start, namespace, tmp_path):
    nics = Nics(tmp_path, namespace())
    port = nics.add("eth0")
    port.set(rx_crc_errors_phy=7, uncorrectable_blocks=3)
    port.error_ratio(2e-7)
    port.histogram(1000, 10)
    port.module(rx_dbm=(0, -10, 0, 0))
    daemon = nics.start(start)
    with nics.home.entered():
        wait_for(lambda: daemon.metrics().find("port_module_rx_power_watts"), "the module")
        metrics = daemon.wait_metric("port_pre_fec_error_ratio", 1e-9)
    assert metrics("port_pre_fec_error_ratio") == pytest.approx(2e-7, rel=0.01)
    assert metrics("port_crc_errors_total") == 7
    assert metrics("port_fec_uncorrectable_blocks_total") == 3
    assert metrics("port_module_rx_power_watts", lane=1) == pytest.approx(1e-4)
