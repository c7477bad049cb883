"""Public captures of real hardware, in the folder that WARMWIRE_CAPTURES names."""
import json
import os
import re
from pathlib import Path

import pytest

from harness import sysfs
from harness.support import BUILD, run

CAPTURES = Path(os.environ.get("WARMWIRE_CAPTURES") or "/nonexistent")

# Other people's captures are not ours to ship, so unlike need() this skips in CI too.
pytestmark = pytest.mark.skipif(
    not os.environ.get("WARMWIRE_CAPTURES"),
    reason="needs captures of real hardware, in the folder that WARMWIRE_CAPTURES names")


def ports(*arguments):
    return json.loads(run(BUILD / "warmwire", "ports", "--json", *arguments).stdout)


@pytest.mark.parametrize("name, driver, expected", [
    ("bnxt_en", "bnxt_en", {"phy_rx_bytes": "rx_bytes", "phy_tx_packets": "tx_good_frames",
                            "rx_discards": "rx_stat_discard",
                            "out_of_buffer": "rx_total_ring_discards"}),
    ("i40e_2.3.2k", "i40e", {"phy_tx_bytes": "port.tx_bytes", "out_of_buffer": "rx_dropped",
                             "phy_tx_packets": "port.tx_unicast port.tx_multicast "
                                               "port.tx_broadcast"}),
    ("ice", "ice", {"phy_rx_bytes": "rx_bytes.nic",
                    "phy_rx_packets": "rx_unicast.nic rx_multicast.nic rx_broadcast.nic"}),
    ("mlx5_100g_lanes_excerpt", "mlx5_core", {
        "phy_rx_bytes": "rx_bytes_phy", "crc_errors": "rx_crc_errors_phy",
        "fec_corrections": "rx_corrected_bits_phy",
        'fec_lane_corrections{lane="3"}': "rx_err_lane_3_phy"}),
    ("mlx5_cx4lx_k4.15", "mlx5_core", {"phy_tx_bytes": "tx_bytes_phy",
                                       "pcie_errors": "tx_pci_signal_integrity"}),
    ("mlnx_perf_igx_100g", "mlx5_core", {"phy_rx_bytes": "rx_bytes_phy"}),
    ("ena", "ena", {}),
    ("virtio_net", "virtio_net", {}),
])
def test_ethtool(name, driver, expected):
    file = CAPTURES / "ethtool" / f"{name}.txt"
    raw = dict(re.findall(r"(?m)^\s*(\S+): ([\d,]+)", file.read_text()))
    counters = ports("--ethtool", file, "--driver", driver)["ports"][0]["counters"]
    assert bool(counters) == bool(expected)
    for counter, terms in expected.items():
        assert counters[counter] == sum(int(raw[term].replace(",", "")) for term in terms.split())


@pytest.mark.parametrize("dump", [pytest.param(dump, id=dump.stem)
                                  for dump in sorted(CAPTURES.glob("eeprom/*.bin"))])
def test_module_agrees_with_another_decoder(dump):
    theirs = dump.with_suffix(".decoded.txt").read_text()
    module = ports("--module", dump)["ports"][0]["module"]

    def figures(pattern):
        return [float(figure)
                for figure in re.findall(rf"(?im)^\s*{pattern}[^:\n]*: +([\d.]+)", theirs)]
    assert re.search(rf"Vendor SN.*: {module['serial']}", theirs)
    assert [module.get("temperature_celsius", 0)] == pytest.approx(figures("Temperature"),
                                                                   abs=0.001)
    for key, pattern in (("rx_power_watts", r"Rx\d? Power"), ("tx_power_watts", r"Tx\d? Power"),
                         ("bias_amperes", r"Tx\d? Bias")):
        assert [1000 * lane[key] for lane in module["lanes"]] == pytest.approx(
            [figure for figure in figures(pattern) if figure], abs=0.001)


def test_cmis(tmp_path):
    pages = CAPTURES / "eeprom/cmis_400g_lr4_synthetic"
    image = b"".join((pages / f"{name}.bin").read_bytes() for name in ("lower", "page00", "page01"))
    (tmp_path / "dump").write_bytes(image.ljust(128 * 18, b"\0")
                                    + (pages / "page11.bin").read_bytes())
    module = ports("--module", tmp_path / "dump")["ports"][0]["module"]
    assert (module["vendor"], module["temperature_celsius"]) == ("FACETEST", 0x2d14 / 256)
    assert [round(lane["rx_power_watts"] * 1e7) for lane in module["lanes"]] == [
        0x42e5, 0x432f, 0x46ee, 0x5332]


@pytest.mark.parametrize("host", ["h100_host", "node_exporter"])
def test_infiniband(tmp_path, host):
    (tmp_path / "class").mkdir()
    (tmp_path / "class/infiniband").symlink_to(CAPTURES / "infiniband" / host)
    found = {(port["device"], port["port"]): port
             for port in ports("--sysfs-root", tmp_path)["rdma"]}
    assert len(found) == 3
    for (device, number), port in found.items():
        folder = CAPTURES / "infiniband" / host / device / "ports" / str(number)
        assert "error" not in port
        for name, count in port["events"].items():
            assert count == int(next(folder.glob(f"*counters/{name}")).read_text())
        words = next(folder.glob("counters_ext/port_rcv_data_64"),
                     folder / "counters/port_rcv_data")
        assert port.get("rx_bytes") == (None if device == "i40iw0" else 4 * int(words.read_text()))
    stuck = found.get(("mlx5_1", 1)) or found["mlx4_0", 1]
    assert sorted(stuck["saturated"]) in (["excessive_buffer_overrun_errors", "link_downed"],
                                          ["port_xmit_wait"])


def test_gb10_placement():
    run(BUILD / "unit-tests", "on_a_gb10*",
        env={"WARMWIRE_GB10_SYSFS": str(CAPTURES / "cpu/dgx_spark_gb10/sys")})


@pytest.mark.parametrize("file", [*sorted(CAPTURES.glob("cpu/proc_stat_*")),
                                  CAPTURES / "cpu/dgx_spark_gb10/proc/stat"],
                         ids=lambda path: path.stem)
def test_proc_stat(start, tmp_path, file):
    (tmp_path / "stat").symlink_to(file)
    metrics = start(f"[daemon]\nprocfs_root = {tmp_path}\nreserved_cpus = 0\n").metrics()
    ticks = re.search(r"(?m)^cpu0 (.*)", file.read_text())[1].split()[:8]
    assert [seconds for _, seconds in metrics.find("cpu_seconds_total", cpu=0)] == pytest.approx(
        [int(tick) / 100 for tick in ticks])


@pytest.mark.parametrize("name, cpu, expected",
                         [("aarch64", 3, "14 (ttyS0)"), ("x86", 1, "1 (i8042)")])
def test_interrupts(tmp_path, name, cpu, expected):
    (tmp_path / "interrupts").symlink_to(CAPTURES / f"cpu/proc_interrupts_{name}.txt")
    sysfs.write(tmp_path, {"conf": f"[daemon]\nprocfs_root = {tmp_path}\nreserved_cpus = {cpu}"})
    result = run(BUILD / "warmwire", "doctor", "--config", tmp_path / "conf", check=False)
    assert f"CPUs {cpu}: {expected}" in result.stdout


def imported(name):
    return json.loads(run(BUILD / "warmwire", "import", "--dry-run", "--json",
                          CAPTURES / "benchmarks" / name).stdout)


# Which words of a row are its results, what they measure, and their unit.
@pytest.mark.parametrize("pattern, columns, measure, unit", [
    ("*osu_b*", [1], "throughput_bps", 8e6), ("*osu_[al]*", [1], "latency_seconds", 1e-6),
    ("*nccl*", [-8, -4], "latency_seconds", 1e-6), ("*nccl*", [-6, -2], "busbw_bps", 8e9),
    ("*nvshmem*", [4], "latency_seconds", 1e-6), ("*nvshmem*", [5], "algbw_bps", 8e9),
    ("ib_*spark*", [3], "throughput_bps", 1e9), ("ib_*_all*", [3], "throughput_bps", 8 << 20)])
def test_every_row_of_a_benchmark_is_a_trial(pattern, columns, measure, unit):
    files = list((CAPTURES / "benchmarks").glob(pattern))
    assert files
    for file in files:
        lines = re.findall(r"(?m)^ *[1-9]\d* +\d.*", file.read_text().replace("[1,0]<stdout>:", ""))
        rows = [line.split() for line in lines[:-1 if "loopback" in file.name else None]]
        expected = sorted((int(row[0]), float(row[index]) * unit)
                          for row in rows for index in columns)
        sweep = imported(file.name)
        found = sorted((cell["settings"]["size"], trial["measures"][measure])
                       for cell in sweep["cells"] for trial in cell["trials"])
        assert sum(found, ()) == pytest.approx(sum(expected, ()), rel=1e-11)
        assert not sweep["import"]["notes"] and (sweep["repeats"] == 1 or "spark" in file.name)


def test_an_old_iperf3_and_the_cliff_of_a_gh200():
    (cell,) = imported("iperf3_tcp_old.json")["cells"]
    assert cell["measures"]["throughput_bps"]["value"] == 934268000
    (cliff,) = imported("gh200_osu_bw_device_intra.txt")["cliffs"]
    assert (cliff["from_size"], cliff["to_size"]) == (256, 512)
    assert cliff["drop_ratio"] == pytest.approx(1 - 50.50 / 439.95)
    assert not imported("osu_bw_csd3_ib.txt")["cliffs"]
