"""RDMA between two guests, each with its own kernel and daemon."""
import pytest

from harness.daemon import section
from harness.guests import SLOW, boot_two, wait_warm
from harness.support import wait_for


def traced_flows(guest, name):
    flows = guest.get(f"/api/v1/routes?path={name}")["flows"]
    return all(flow["reached"] and "*" not in flow["hops"] for flow in flows) and flows


def assert_routes_follow_the_ports(guest):
    for name, first, second in (("routed4", "10.78.1.254", ["10.79.0.2", "10.79.1.2"]),
                                ("named.rxe4", "10.78.1.254", ["10.79.0.2", "10.79.1.2"]),
                                ("routed6", "fd78:1::fe", ["fd79::2", "fd79:1::2"])):
        flows = wait_for(lambda: traced_flows(guest, name), "the routes", patience=SLOW, pause=1)
        assert {flow["port"] % 2 for flow in flows} == {0, 1}
        for flow in flows:
            assert flow["hops"] == [first, second[flow["port"] % 2]], flows


def assert_devices_by_name_outlive_their_link(guest, out):
    (out / "unplug").touch()
    wait_for(lambda: "is down" in (guest.path("named.rxe4")["error"] or ""),
             "the link to be missed", patience=SLOW, pause=0.5)
    (out / "unplug").unlink()
    wait_warm(guest, "named.rxe4")
    for cell in guest.sweep(path="named.rxe4", op=["send", "write", "read"], size="8K",
                            rate="1Mbit", duration="500ms")["cells"]:
        (trial,) = cell["trials"]
        assert trial["received_messages"] == trial["sent_messages"] > 0
        assert trial["corrupt_messages"] == 0


@pytest.mark.slow
def test_rdma_runs_between_two_hosts(tmp_path, cleanup):
    first, second = boot_two(
        cleanup, tmp_path,
        section("roce", "rdma", peer="next:1", tx_device="eth0", rx_device="eth0", size="4K",
                rate="500kbit", poll="sleep")
        + "".join(section(f"routed{family}", "rdma", peer="next:1", tx_device=f"near{family}",
                          rx_device=f"near{family}", size=1000, rate="50kbit", flows=4)
                  for family in (4, 6))
        + section("named", "rdma", peer="next:1", devices="rxe4*", size=1000, rate="50kbit",
                  flows=4, op="read", verify="yes"))
    for guest in first, second:
        wait_warm(guest, "roce")
    path = second.path("roce")
    assert (path["peer"], path["rx"]["rdma"]["device"]) == ("10.77.0.1", "rxe0")
    assert_routes_follow_the_ports(first)

    sweep = first.sweep(path="roce", op=["send", "write"], size="8K", rate="2Mbit", verify=True,
                        duration="1s")
    for cell in sweep["cells"]:
        assert cell["wire"] == "crossed", cell
        (trial,) = cell["trials"]
        assert trial["received_messages"] == trial["sent_messages"] > 0
        assert trial["corrupt_messages"] == 0
        sender, receiver = trial["ports"]
        assert (receiver["host"], receiver["rdma"]["device"]) == ("10.77.0.2", "rxe0")
        assert receiver["counters"]["phy_rx_bytes"] > trial["received_bytes"]
    wait_warm(first, "roce")
    wait_for(lambda: first.path("roce")["wire"] == "crossed", "the warm path's own verdict",
             patience=SLOW, pause=1)
    assert_devices_by_name_outlive_their_link(first, tmp_path)

    (tmp_path / "done").touch()
    wait_for((tmp_path / "probes2").exists, "the count of probes at the adapter", patience=SLOW)
    assert "packets 0 " in (tmp_path / "probes2").read_text()
