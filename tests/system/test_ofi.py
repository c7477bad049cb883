"""Paths over libfabric: its tcp and shm providers, and tcp under the rules of cxi and efa."""
import json
import os
import re
import signal
from pathlib import Path

import pytest

from harness.cluster import rail
from harness.cuda import MODULE, StandIn
from harness.libfabric import (OPS, STAND_IN, all_arrives, need_libfabric, ofi, stand_in,
                               wait_flowing)
from harness.nic import LIBRARY, Nics, preloading
from harness.settings import changes
from harness.support import BUILD, need, run, wait_for
from harness.sysfs import write

BRIEF = {"duration": "50ms", "warmup": 0, "verify": True}
DEVICES = {"cxi": "cxi0", "efa": "rdmap65s0"}
NO_PID = 2 ** 22  # above any pid_max


@pytest.fixture(autouse=True)
def built():
    need_libfabric()


@pytest.fixture
def strict(start):
    """A daemon with the path "a" on the stand-in's one device, whose provider it must find."""
    def start_strict(provider, has=None, prefix=(), more="", **keys):
        device = DEVICES[provider]
        return start(more + ofi("a", **{"tx_device": device, "rx_device": device, "warm": "no",
                                        **keys}), ready=False,
                     prefix=(*prefix, *stand_in(provider=provider, device=device, **has or {})))
    return start_strict


def wait_logged(daemon, words):
    """A path's own error comes and goes with its retries."""
    return wait_for(lambda: re.search(f".*{words}.*", daemon.log()), words)[0]


def files_of(pid):
    return list(Path("/dev/shm").glob(f"warmwire-ofi-{pid}-*"))


@pytest.mark.parametrize("provider", ["tcp", "shm"])
def test_each_operation_delivers_every_byte(start, provider):
    daemon = start(ofi("a", provider=provider, warm="no"))
    sweep = all_arrives(daemon, 6, op=OPS, size=[17, 70001], streams=2, rate="100Mbit", **BRIEF)
    for cell in sweep["cells"]:
        assert "retransmits" not in cell["trials"][0], "nothing has counted them"
    all_arrives(daemon, 3, op=OPS, size=64, ping_pong=True, **BRIEF)


@pytest.mark.parametrize("provider", DEVICES)
def test_the_strictest_rules_are_kept_and_disorder_is_not_loss(strict, provider):
    daemon = strict(provider)
    sweep = all_arrives(daemon, 6, op=OPS, size=[32, 20001], **BRIEF)
    assert {cell["resolved"]["depth"] for cell in sweep["cells"]} == {48}
    assert sweep["host"]["paths"]["a"]["provider"] == provider
    assert "holds at most 1048576 bytes" in daemon.cell(size="2M")["error"]
    assert "hold at most 48" in daemon.cell(depth=49)["error"]
    assert "misuse" not in daemon.log()


def test_the_stand_in_aborts_a_program_that_breaks_a_rule():
    result = run(*stand_in(provider="cxi", device="cxi0"), BUILD / "fabric-misuse", check=False)
    assert result.returncode == -signal.SIGABRT
    assert "misuse: a buffer is not in the region of its descriptor" in result.stderr


def test_warm_paths_echo_and_come_back_and_a_missing_provider_fails_alone(start):
    Path(f"/dev/shm/warmwire-ofi-{NO_PID}-1:0:0").touch()
    daemon = start(ofi("tcp", size=1000, verify="yes") + ofi("shm", provider="shm", op="write")
                   + ofi("absent", provider="nonesuch")
                   + ofi("device", tx_device="cxi9", rx_device="cxi9"), ready=False)
    for name, end in (("tcp", "rx"), ("shm", "tx")):
        daemon.wait_metric("path_rtt_seconds_count", 1, path=name)
        victim = wait_for(lambda: daemon.wait_state(name, "warm")[end].get("pid"), "its PID")
        os.kill(victim, signal.SIGKILL)
        daemon.wait_metric("path_restarts_total", 1, path=name)
        metrics = wait_flowing(daemon, name)
        assert metrics("path_lost_messages_total", path=name) == 0
        assert metrics("path_retransmits_total", path=name) is None, "nothing counts them"
        assert not files_of(victim)
    assert not files_of(NO_PID), "what a dead worker left"
    assert re.search("path absent: .* providers here are .*tcp",
                     wait_logged(daemon, "has no provider nonesuch"))
    assert "path device: " in wait_logged(daemon, "has a device cxi9")


def test_the_error_queue_and_a_missing_service_are_explained(strict):
    assert re.search("efa reports: No route to host: the stand-in's error 15",
                     strict("efa", {"fail_after": 1}).cell()["error"])
    assert re.search("cxi on cxi0 cannot open a domain: .* SLINGSHOT_VNIS",
                     strict("cxi", {"no_service": 1}).cell()["error"])


def test_efa_counts_the_wire_retransmits_and_drops_between_two_hosts(strict, tmp_path):
    def host(name, **keys):
        port = tmp_path / name / "class/infiniband" / DEVICES["efa"] / "ports/1"
        write(port, {"state": "4: ACTIVE", "rate": "100 Gb/sec (4X EDR)", "link_layer": "Unknown",
                     **{f"hw_counters/{name}": 0 for name in (
                         "tx_bytes", "rx_bytes", "rx_drops", "retrans_pkts")}})
        return strict("efa", {"counters": port / "hw_counters"},
                      more=f"[daemon]\nsysfs_root = {tmp_path / name}\n", **keys)

    def counted():
        (trial,) = all_arrives(daemon, 1, rate="10Mbit", size=1000)["cells"][0]["trials"]
        return len(trial.get("ports", [])) == 2 and trial
    daemon = host("near", peer=host("far").url)
    trial = wait_for(counted, "both ports to be read in time")
    sender, receiver = trial["ports"]
    assert sender["counters"]["phy_tx_bytes"] == trial["sent_bytes"] and trial["wire"] == "crossed"
    assert (trial["retransmits"], receiver["counters"]["rx_discards"]) == (3, 2)


def test_cxi0_is_watched_through_its_netdev_and_telemetry(start, namespace, tmp_path):
    nics = Nics(tmp_path, namespace())
    port = nics.add("hsn0", **{f"device__telemetry__{name}": f"{count}@1700000000.5"
                               for name, count in (("hni_sts_rx_ok_octets", 900),
                                                   ("hni_pause_recv_3", 7))})
    port.write("driver", b"cxi_eth 0 0 0\n")
    port.write("statistics", b"good_cw 9 0 0\n")
    (nics.sysfs / "class/cxi/cxi0/device/net/hsn0").mkdir(parents=True)
    prefix = (*nics.prefix, *stand_in(provider="cxi", device="cxi0")[:-1],
              preloading(f"{LIBRARY} {STAND_IN}"))
    with nics.home.entered():
        daemon = start(f"[daemon]\nsysfs_root = {nics.sysfs}\n" + ofi("hsn", devices="cxi*"),
                       prefix=prefix)
        assert daemon.path("hsn.cxi0")["rx"]["device"] == "hsn0"
        metrics = daemon.wait_metric("port_phy_rx_bytes_total", 900, device="hsn0")
    assert metrics("port_rx_pause_frames_total", device="hsn0", priority=3) == 7


def test_gpu_memory_is_handed_over_or_staged_with_the_reason(strict, start, tmp_path):
    need(MODULE.exists(), "a build with CUDA")
    cuda = StandIn(tmp_path, direct=1)
    keys = {"tx_memory": "gpu", "rx_memory": "gpu", "size": 4099, "rate": "20Mbit", **BRIEF}
    sweep = all_arrives(strict("cxi", {"hmem": 1}, cuda.prefix), 3, op=OPS, **keys)
    assert {cell["resolved"][f"{end}_memory"] for cell in sweep["cells"]
            for end in ("tx", "rx")} == {"hmem"}
    sweep = all_arrives(strict("efa", prefix=cuda.prefix), 1, **keys)
    assert sweep["cells"][0]["resolved"]["rx_memory"] == "staged"
    assert "cannot register a GPU's memory" in json.dumps(sweep["cells"][0])


def test_compare_reports_another_provider_and_other_variables(start, tmp_path):
    before, after = (
        all_arrives(start(ofi("a", provider=provider, warm="no"), prefix=prefix), 1, size=1000)
        for provider, prefix in (("tcp", ()), ("shm", ("env", "FI_SHM_TX_SIZE=512"))))
    version, after["host"]["libraries"]["libfabric"] = before["host"]["libraries"]["libfabric"], "9"
    assert re.match(r"\d+\.\d+\.", version)
    assert changes(tmp_path, before, after) == {
        "provider": (before["host"]["paths"]["a"]["provider"], "shm"),
        "variables": ("none", "FI_SHM_TX_SIZE=512"), "version of libfabric": (version, "9")}


def test_peers_run_each_operation_and_another_provider_fails_that_path_alone(cluster):
    hosts = cluster(2)
    sender, _ = (host.start(hosts.config(rail(0, "ofi", name="a", warm="no")
                                         + ofi("odd", provider=odd, peer="next:1", warm="no")))
                 for host, odd in zip(hosts.hosts, ("tcp", "shm")))
    assert re.search("provider (tcp.* and the other shm|shm.* and the other tcp)",
                     sender.cell(path="odd")["error"])
    sweep = all_arrives(sender, 3, path="a", op=OPS, rate="10Mbit", **BRIEF)
    assert sweep["host"]["peers"]["node2"]["paths"]["a"]["provider"].startswith("tcp")


def test_doctor_lists_providers_and_finds_what_a_path_lacks(tmp_path):
    (tmp_path / "conf").write_text(ofi("a", provider="nonesuch") + ofi("b", provider="shm")
                                   + ofi("c", tx_device="lo", rx_device="cxi9"))
    result = run(BUILD / "warmwire", "doctor", "--json", "--config", tmp_path / "conf", check=False)
    listing, *faults = (found["finding"] for found in json.loads(result.stdout)["findings"]
                        if found["check"] == "libfabric" or "cxi9" in found["finding"])
    assert re.search(r"tcp \([^)]*\blo\b", listing) and "shm (shm)" in listing
    assert faults == ["path a: there is no provider nonesuch",
                      "path c: no provider has a device cxi9"]


@pytest.mark.parametrize("transport, line, words", [
    ("tcp", "provider = cxi", "does not apply to tcp"),
    ("ofi", "provider = ../cxi", "not the name of a provider"),
    ("ofi", "flows = 4", "does not apply to ofi"),
    ("ofi", "dscp = 26", "does not apply to ofi"),
    ("ofi", "rx_port = 7000", "provider chooses its ports")])
def test_what_cannot_apply_is_refused(tmp_path, transport, line, words):
    (tmp_path / "conf").write_text(f"[path a]\ntransport = {transport}\n{line}\n")
    result = run(BUILD / "warmwired", "--check", "--config", tmp_path / "conf", check=False)
    assert result.returncode == 2 and words in result.stderr
