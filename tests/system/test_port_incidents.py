"""Incidents of ports, through the daemon, from stand-in counters and real veths."""
import time
from datetime import datetime

import pytest

from harness import sysfs
from harness.daemon import IDLE
from harness.nic import Nics
from harness.support import wait_for

pytestmark = pytest.mark.punctual


def incidents(daemon, query=""):
    """The latest of each port and kind."""
    found = daemon.get(f"/api/v1/incidents{query}")["incidents"]
    return {(each["device"], each["kind"]): each for each in reversed(found) if "path" not in each}


def wait_open(daemon, *wanted):
    wait_for(lambda: incidents(daemon, "?open=yes").keys() >= set(wanted), wanted, pause=0.2)
    return incidents(daemon)


def wait_ended(daemon, *wanted):
    wait_for(lambda: incidents(daemon, "?open=yes").keys().isdisjoint(wanted),
             f"the end of {wanted}", pause=0.2)
    return incidents(daemon)


def wait_readings(daemon, nic, count):
    enough = nic.module_readings() + count
    wait_for(lambda: nic.module_readings() >= enough, "readings of the module")


def seconds(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def pcie(width):
    return {"device__current_link_speed": "16.0 GT/s PCIe", "device__current_link_width": width,
            "device__max_link_speed": "16.0 GT/s PCIe", "device__max_link_width": 16}


def test_each_fault_of_a_port_is_one_incident_and_outlasts_a_restart(start, namespace, tmp_path):
    nics = Nics(tmp_path, namespace())
    port = {name: nics.add(name) for name in "sound crc fec tail dim slow paused roce off".split()}
    for name in ("p0a", "p0b"):
        port[name] = nics.add(name, phys_port_name="p0", phys_switch_id="c0ffee")
    port["narrow"] = nics.add("narrow", **pcie(8), max_link_speed="16.0 GT/s", max_link_width=16)
    nics.add("smallslot", **pcie(8), max_link_speed="16.0 GT/s", max_link_width=8)
    infiniband = sysfs.rdma_port(nics.sysfs, "mlx5_0", {"symbol_error": 900, "link_downed": 7})
    roce = sysfs.rdma_port(nics.sysfs, "mlx5_1", {"port_rcv_errors": 0})
    sysfs.write(roce, {"link_layer": "Ethernet", "gid_attrs/ndevs/0": "roce"})
    port["sound"].set(rx_crc_errors_phy=5000)
    port["sound"].error_ratio(1e-7)
    port["sound"].histogram(20000, 500, 10)
    port["sound"].module(rx_dbm=(-2, -2, None, None))
    port["dim"].module()
    config = nics.config("mlx5_*")
    daemon = nics.start(start, config)

    with nics.home.entered():
        daemon.wait_metric("port_module_rx_power_watts", 1e-4, device="dim", lane=0)
        wait_readings(daemon, port["dim"], 1)
        began = time.time()
        for name in ("crc", "roce", "p0a", "p0b", "off"):
            port[name].run(rx_crc_errors_phy=50)
        port["fec"].error_ratio(3e-5, lane=2)
        port["tail"].error_ratio(2e-6)
        port["tail"].histogram(*(2 ** n for n in range(15, 0, -1)))
        port["dim"].module(rx_dbm=(-2, -7, -2, -2))
        port["slow"].facts(speed=100000)
        port["paused"].run(tx_pause_ctrl_phy=4000, tx_prio3_pause=4000)
        sysfs.write(infiniband, {"counters/symbol_error": 1100, "counters/link_downed": 7})
        sysfs.write(roce, {"counters/port_rcv_errors": 50})
        wait_open(daemon, ("off", "link_errors"), ("mlx5_0/1", "link_errors"))
        port["off"].facts(flags="0x1002", carrier=0)
        sysfs.write(infiniband, {"rate": "100 Gb/sec (1X NDR)", "counters/link_downed": 9})

        expected = {
            ("crc", "link_errors"): ("link", "crc_errors rose by"),
            ("roce", "link_errors"): ("link", "crc_errors rose by"),
            ("p0a", "link_errors"): ("link", "crc_errors rose by"),
            ("fec", "fec_margin"): ("link", "limit is 2.4e-04; 100% of the corrections on lane 2"),
            ("tail", "fec_margin"): ("link", "up to 15 symbols"),
            ("dim", "module"): ("link", "lane 1 at -7.0 dBm, usually -2.0 dBm"),
            ("slow", "link_degraded"): ("link", "100 Gbit/s instead of 200 Gbit/s"),
            ("narrow", "link_degraded"): ("host", "Gen4 x8, where card and slot can do Gen4 x16"),
            ("paused", "pause"): ("host", "sent by this host, for priority 3"),
            ("mlx5_0/1", "link_errors"): ("link", "200 link errors: symbol_error rose by 200"),
            ("mlx5_0/1", "link_flap"): ("link", "2 losses of the link"),
            ("mlx5_0/1", "link_degraded"): ("link", "on 1 of its 4 lanes")}
        found = wait_open(daemon, *expected)
        assert found.pop(("off", "link_errors"))["outcome"] == "unwatched"
        assert found.keys() == expected.keys()
        for key, (blame, words) in expected.items():
            assert found[key]["blame"] == blame and words in found[key]["summary"], found[key]
        assert 1e-5 < found["fec", "fec_margin"]["value"] < 3.1e-5
        assert found["paused", "pause"]["value"] == pytest.approx(4000, rel=0.1)
        assert found["crc", "link_errors"]["beside"][0]["what"] == "crc_errors"
        assert port["dim"].pages_read().count(3) == 1

        port["crc"].run(rx_crc_errors_phy=0)
        stopped = time.time()
        wait_for(lambda: incidents(daemon)["crc", "link_errors"]["value"]
                 == port["crc"].count("rx_crc_errors_phy"), "the count of errors")
        errors = incidents(daemon)["crc", "link_errors"]
        assert seconds(errors["began"]) == pytest.approx(began, abs=4)
        assert seconds(errors["last_seen"]) == pytest.approx(stopped, abs=4)
        daemon.stop()

    daemon = nics.start(start, config, state=daemon.state)
    with nics.home.entered():
        dim, slow = ("dim", "module"), ("slow", "link_degraded")
        wait_readings(daemon, port["dim"], 4)
        again = incidents(daemon, "?open=yes")
        assert {key: each["id"] for key, each in again.items()} == {
            key: each["id"] for key, each in found.items()}
        daemon.call("POST", f"/api/v1/incidents/{found[slow]['id']}/accept")
        port["dim"].module(rx_dbm=(-2, -2, -11, -2))
        wait_for(lambda: "lane 2 at -11.0 dBm, where the module warns at -10.0 dBm"
                 in incidents(daemon)[dim]["summary"], "the module's own threshold")
        port["dim"].module()
        port["narrow"].facts(**pcie(16))
        ended = wait_ended(daemon, dim, ("narrow", "link_degraded"))
        assert [ended[key]["outcome"] for key in (dim, slow)] == ["recovered", "accepted"]
        assert len(daemon.get("/api/v1/incidents")["incidents"]) == len(expected) + 1


def test_a_real_link_flaps_and_is_slow_and_a_sweep_excuses_only_pause_frames(start, link, tmp_path):
    nics = Nics(tmp_path, link.tx)
    port = nics.adopt("va")
    daemon = nics.start(start, "[daemon]\nsample_interval = 250ms\n" + IDLE + link.section(
        "a", "udp", tx_device="va", rx_device="vb", link_speed="25G", warm="no"))
    with link.tx.entered():
        sweep = daemon.submit(path="idle", rate="1k", duration="1h", repeats=1)
        daemon.wait_state("idle", "sweeping")
        port.run(rx_pause_ctrl_phy=1000)
        found = wait_open(daemon, ("va", "link_degraded"), ("vb", "link_degraded"))
        assert [found["va", "link_degraded"][key] for key in ("value", "usual", "netns")] == [
            10e9, 25e9, link.tx.name]
        daemon.wait_metric("port_rx_pause_frames_total", 6000, device="va", priority="global")
        for state in ("down", "up", "down", "up"):
            link.rx.ip(f"link set vb {state}")
            wait_for(lambda: {up for _, up in daemon.metrics().find("port_up")} == {state == "up"},
                     f"both ports to be {state}")
            daemon.wait_metric("port_rx_pause_frames_total", port.count("rx_pause_ctrl_phy") + 600,
                               device="va", priority="global")
        found = wait_open(daemon, ("va", "link_flap"))
        assert found["va", "link_flap"]["value"] == 2
        assert found.keys().isdisjoint([("vb", "link_flap"), ("va", "pause")])

        daemon.request("DELETE", f"/api/v1/sweeps/{sweep}")
        assert wait_open(daemon, ("va", "pause"))["va", "pause"]["blame"] == "fabric"
