"""RDMA between two guests, each with its own kernel and daemon."""
import os
import platform
from pathlib import Path

from harness.client import Client
from harness.daemon import section
from harness.support import BUILD, Process, free_port, need, need_program, need_root, wait_for

HERE = Path(__file__).parent
SLOW = 240

# The second port is how the test reaches the guest: QEMU forwards a port of loopback to it.
NETWORK = ("-netdev stream,id=n0,addr.type=unix,addr.path={out}/cable,server={server} "
           "-device e1000,netdev=n0,addr=0x10,romfile=,mac=52:54:00:00:00:0{number} "
           "-netdev user,id=n1,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:9797 "
           "-device e1000,netdev=n1,addr=0x11,romfile=")


def boot(cleanup, out, number):
    guest = Client(free_port())
    network = NETWORK.format(out=out, server="on" if number == 1 else "off", number=number,
                             port=guest.port)
    process = cleanup.enter_context(Process(
        HERE / "guest-run", "env", f"WARMWIRE_BUILD={BUILD}", HERE / "host", number,
        env={**os.environ, "GUEST_QEMU": network, "GUEST_OUT": str(out), "GUEST_CPUS": "1"}))
    cleanup.callback(process.wait, SLOW)
    cleanup.callback((out / "done").touch)
    wait_for((out / "cable").exists, "the cable", patience=SLOW)
    guest.token = "t0ken"
    return guest


def is_warm(guest, name="roce"):
    try:
        return guest.path(name)["state"] == "warm"
    except OSError:
        return False


def traced_flows(guest, name):
    flows = guest.get(f"/api/v1/routes?path={name}")["flows"]
    return all(flow["reached"] and "*" not in flow["hops"] for flow in flows) and flows


def assert_routes_follow_the_ports(guest):
    for name, first, second in (("routed4", "10.78.1.254", ["10.79.0.2", "10.79.1.2"]),
                                ("named", "10.78.1.254", ["10.79.0.2", "10.79.1.2"]),
                                ("routed6", "fd78:1::fe", ["fd79::2", "fd79:1::2"])):
        flows = wait_for(lambda: traced_flows(guest, name), "the routes", patience=SLOW, pause=1)
        assert {flow["port"] % 2 for flow in flows} == {0, 1}
        for flow in flows:
            assert flow["hops"] == [first, second[flow["port"] % 2]], flows


def assert_devices_by_name_outlive_their_link(guest, out):
    (out / "unplug").touch()
    wait_for(lambda: guest.path("named")["state"] == "failed", "the link to be missed",
             patience=SLOW, pause=0.5)
    (out / "unplug").unlink()
    wait_for(lambda: is_warm(guest, "named"), "the path to come back", patience=SLOW, pause=0.5)
    for cell in guest.sweep(path="named", op=["send", "write", "read"], size="8K", rate="1Mbit",
                            duration="500ms")["cells"]:
        (trial,) = cell["trials"]
        assert trial["received_messages"] == trial["sent_messages"] > 0
        assert trial["corrupt_messages"] == 0


def test_rdma_runs_between_two_hosts(tmp_path, cleanup):
    need_root()
    need(platform.machine() == "x86_64", "an x86-64 host")
    need_program("qemu-system-x86_64")
    (tmp_path / "token").write_text("t0ken")
    (tmp_path / "warmwire.conf").write_text(
        "[daemon]\nlisten = :9797\ntoken_file = /out/token\n[fleet]\nhosts = 10.77.0.[1-2]\n"
        + section("roce", "rdma", peer="next:1", tx_device="eth0", rx_device="eth0", size="4K",
                  rate="500kbit", poll="sleep")
        + "".join(section(f"routed{family}", "rdma", peer="next:1", tx_device=f"near{family}",
                          rx_device=f"near{family}", size=1000, rate="50kbit", flows=4)
                  for family in (4, 6))
        + section("named", "rdma", peer="next:1", tx_device="rxe4", rx_device="rxe4", size=1000,
                  rate="50kbit", flows=4, op="read", verify="yes"))
    first, second = (boot(cleanup, tmp_path, number) for number in (1, 2))
    wait_for(lambda: is_warm(first) and is_warm(second), "both paths", patience=SLOW, pause=1)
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
    wait_for(lambda: is_warm(first) and first.path("roce")["wire"] == "crossed",
             "the warm path's own verdict", patience=SLOW, pause=1)
    assert_devices_by_name_outlive_their_link(first, tmp_path)

    (tmp_path / "done").touch()
    wait_for((tmp_path / "probes2").exists, "the count of probes at the adapter", patience=SLOW)
    assert "packets 0 " in (tmp_path / "probes2").read_text()
