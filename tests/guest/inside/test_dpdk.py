"""DPDK on two emulated e1000 ports with one cable."""
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness.client import Client, value
from harness.daemon import section
from harness.support import PATIENCE, SOURCE, Process, run, wait_for
from harness.system import CONFIG, install, systemctl

TX, RX = "0000:00:10.0", "0000:00:11.0"
PACED = {"rate": "10Mbit", "duration": "1s"}
HUGE_PAGES = Path("/sys/kernel/mm/hugepages/hugepages-2048kB")


def cable(**keys):
    return section("a", "dpdk", **{"tx_device": TX, "rx_device": RX, "rate": "1Mbit", **keys})


def bind(driver, *addresses):
    for address in addresses:
        device = Path("/sys/bus/pci/devices") / address
        if (device / "driver").exists():
            (device / "driver/unbind").write_text(address)
        (device / "driver_override").write_text(driver)
        Path("/sys/bus/pci/drivers_probe").write_text(address)


def reserve(pages):
    (HUGE_PAGES / "nr_hugepages").write_text(str(pages))


def pages_in_use():
    total, free = (int((HUGE_PAGES / f"{name}_hugepages").read_text()) for name in ("nr", "free"))
    return total - free


@pytest.fixture(autouse=True)
def host():
    run("modprobe", "-a", "e1000", "uio_pci_generic", "vfio-pci", "vfio_iommu_type1")
    reserve(128)
    bind("uio_pci_generic", TX, RX)


def wait_error(daemon, part):
    return wait_for(lambda: part in (error := daemon.path("a")["error"] or "") and error, part)


def test_a_path_names_what_the_host_lacks_and_then_crosses_the_wire(start):
    bind("e1000", RX)
    reserve(4)
    daemon = start(cable(), ready=False)
    assert f"--bind=vfio-pci {RX}" in wait_error(daemon, "still bound to the kernel's e1000")
    bind("uio_pci_generic", RX)
    error = wait_error(daemon, "too few huge pages")
    assert "8 MiB are free" in error
    # The remedy must be enough, whichever end spoke.
    reserve(4 + 2 * int(re.search(r"nr_hugepages by (\d+)", error)[1]))
    wait_for(lambda: daemon.path("a")["wire"] == "crossed", "the warm path's verdict")
    metrics = daemon.metrics()
    assert metrics("port_info", device=RX, driver="net_e1000_em", pci=RX) == 1
    assert metrics("port_speed_bytes_per_second", device=TX) == 125e6
    assert metrics("port_phy_rx_bytes_total", device=RX) > 0

    cell = daemon.cell(verify=True, **PACED)
    (trial,) = cell["trials"]
    assert cell["wire"] == "crossed" and trial["corrupt_messages"] == trial["lost_messages"] == 0
    sent, received = (port["counters"] for port in trial["ports"])
    assert sent["phy_tx_packets"] == received["phy_rx_packets"] == trial["sent_messages"]
    assert received["phy_rx_bytes"] == trial["sent_messages"] * (1000 + 46)
    assert value(cell, "wire_bps") / value(cell, "throughput_bps") == pytest.approx(1.066)

    before = daemon.path("a")
    used = pages_in_use()
    os.kill(before["rx"]["pid"], signal.SIGKILL)
    daemon.wait_metric("path_restarts_total", before["restarts"] + 1)
    daemon.wait_state("a", "warm")
    assert pages_in_use() == used > 0
    daemon.wait_metric("port_phy_rx_packets_total", trial["sent_messages"], device=RX)
    daemon.reload(cable(warm="no"))
    wait_for(lambda: not pages_in_use(), "the huge pages to come back")
    assert not Path("/run/dpdk").exists() and not list(Path("/dev/hugepages").glob("*"))


@pytest.mark.slow
def test_jumbo_frames_cross_and_a_full_ring_is_named(start):
    daemon = start(cable(size=8972))
    receiver = daemon.path("a")["rx"]["pid"]
    cell = daemon.cell(verify=True, **PACED)
    assert cell["wire"] == "crossed" and cell["trials"][0]["corrupt_messages"] == 0

    daemon.wait_state("a", "warm")
    sweep = daemon.submit(size=1500, rate="20Mbit", warmup=0, duration="6s", repeats=1)
    wait_for(lambda: (path := daemon.path("a"))["state"] == "sweeping" and path["tx"]["threads"],
             "the trial")
    os.kill(receiver, signal.SIGSTOP)
    run("sleep", 1.5)
    os.kill(receiver, signal.SIGCONT)
    (trial,) = daemon.result(sweep)["cells"][0]["trials"]
    trial = max(trial, trial.get("discarded", trial), key=lambda each: each["lost_messages"])
    assert trial["drops"] == {"nic_ring": trial["lost_messages"]}


def test_the_kernel_accepts_frames_for_which_the_nic_was_asked_no_checksum(start):
    bind("e1000", RX)
    run("udevadm", "settle")
    (netdev,) = os.listdir(f"/sys/bus/pci/devices/{RX}/net")
    run("ip", "address", "add", "10.77.0.2/24", "dev", netdev)
    run("ip", "link", "set", netdev, "up")
    run("nft", "table inet t { chain c { type filter hook input priority 0; "
        "udp dport 7700 udp checksum != 0 drop; }; }")
    with Process(sys.executable, SOURCE / "tests/harness/listener.py", 7700,
                 stdout=subprocess.PIPE, text=True) as listener:
        start(cable(rx_device=f"net_af_packet0,iface={netdev}", tx_address="10.77.0.1",
                    rx_address="10.77.0.2", rx_port=7700))
        assert listener.communicate(timeout=PATIENCE)[0] == "1000 10.77.0.1 0\n"


@pytest.mark.slow
def test_the_unit_runs_a_nic_on_vfio_with_the_drop_in(cleanup):
    install()
    bind("vfio-pci", TX, RX)
    for node in Path("/dev/vfio").iterdir():
        shutil.chown(node, group="kvm")
        node.chmod(0o660)
    CONFIG.write_text(cable() + (SOURCE / "etc/dpdk-memif.conf").read_text())
    cleanup.callback(lambda: print(run("journalctl", "-n", "40", "-u", "warmwire").stdout))
    cleanup.callback(systemctl, "stop", "warmwire")
    systemctl("start", "warmwire")
    daemon = Client(9797)
    assert "dpdk.conf" in wait_error(daemon, "may not open /dev/vfio/")
    daemon.wait_state("memif", "warm")

    CONFIG.write_text(cable())
    drop_ins = Path("/etc/systemd/system/warmwire.service.d")
    drop_ins.mkdir()
    (drop_ins / "dpdk.conf").symlink_to("/usr/local/share/warmwire/drop-ins/dpdk.conf")
    systemctl("daemon-reload")
    systemctl("restart", "warmwire")
    assert Client(9797).cell(**PACED)["wire"] == "crossed"
