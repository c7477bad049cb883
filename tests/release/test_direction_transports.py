"""Sweeps in which the peer sends, over DPDK, libfabric and Soft-RoCE."""
import pytest

from harness.cluster import rail
from harness.daemon import section
from harness.guests import boot_two, wait_warm
from harness.libfabric import also_ofi


def assert_all_arrives(cells, directions):
    assert [cell["settings"]["direction"] for cell in cells] == directions
    for cell in cells:
        assert "error" not in cell, cell["error"]
        (trial,) = cell["trials"]
        assert trial["received_messages"] == trial["sent_messages"] > 0
        assert trial["corrupt_messages"] == 0


@pytest.mark.parametrize("transport, device", [("dpdk", "net_af_packet,iface=rail0"),
                                               also_ofi("rail0")])
@pytest.mark.parametrize("peer", ["node2", "next:1"])
def test_a_path_runs_inbound_and_both_ways(cluster, peer, transport, device):
    hosts = cluster(2)
    first, _ = hosts.start(rail(0, transport, peer=peer, tx_device=device, rx_device=device))
    first.wait_state("rail0", "warm")
    asked = {"rate": "2Mbit", "verify": True, "duration": "300ms"}
    assert_all_arrives(first.sweep(direction="in", **asked)["cells"], ["in"])
    assert_all_arrives(first.sweep(direction="both", **asked)["cells"], ["both-out", "both-in"])
    first.wait_state("rail0", "warm")


def test_rdma_runs_inbound_and_both_ways(tmp_path, cleanup):
    first, second = boot_two(cleanup, tmp_path, section(
        "roce", "rdma", peer="next:1", tx_device="eth0", rx_device="eth0", size="4K",
        rate="500kbit", poll="sleep"))
    for guest in first, second:
        wait_warm(guest, "roce")
    asked = {"size": "8K", "rate": "1Mbit", "verify": True, "duration": "1s"}
    cells = first.sweep(direction="in", op=["send", "write", "read"], **asked)["cells"]
    assert_all_arrives(cells, ["in"] * 3)
    assert {cell["wire"] for cell in cells} == {"crossed"}
    assert_all_arrives(first.sweep(direction="both", **asked)["cells"], ["both-out", "both-in"])
