"""In a guest: libfabric's verbs provider on Soft-RoCE."""
from harness.libfabric import OPS, all_arrives, ofi
from harness.roce import Roce, load_drivers


def test_verbs_is_the_devices_own_provider_by_address_and_by_name(start):
    load_drivers()
    roce = Roce.on_veth()
    daemon = start(ofi("address", tx_address="10.77.0.1", rx_address="10.77.0.2", warm="no")
                   + ofi("name", tx_device="rva", rx_device="rvb", warm="no"))
    before = roce.counter("vb", "rcvd_pkts")
    sweep = all_arrives(daemon, 12, op=OPS, size=[64, "64K"], rate="2Mbit", duration="1s",
                        verify=True)
    assert {path["provider"] for path in sweep["host"]["paths"].values()} == {"verbs;ofi_rxm"}
    assert roce.counter("vb", "rcvd_pkts") - before >= sum(
        cell["trials"][0]["received_bytes"] for cell in sweep["cells"]) // 1024
