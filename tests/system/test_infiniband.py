"""RDMA paths by device name on InfiniBand, against a stand-in for the adapters."""
import os

import pytest

from harness.cluster import rail
from harness.cuda import StandIn
from harness.daemon import section
from harness.infiniband import Subnet
from harness.support import BUILD, need, wait_for

OPS = ["send", "write", "read"]


@pytest.fixture
def subnet(tmp_path):
    return Subnet(tmp_path)


@pytest.fixture
def host(subnet):
    return subnet.host()


def path(name="a", **keys):
    keys = {"tx_device": "mlx5_0", "rx_device": "mlx5_1", "size": "4K", "rate": "2Mbit",
            "poll": "sleep", **keys}
    return section(name, "rdma", **keys)


def whole_trials(daemon, **request):
    cells = daemon.sweep(duration="50ms", **request)["cells"]
    assert not [cell["error"] for cell in cells if "error" in cell]
    trials = [cell["trials"][0] for cell in cells]
    for trial in trials:
        assert trial["received_bytes"] == trial["sent_bytes"], trial
        assert trial["lost_messages"] == trial.get("corrupt_messages", 0) == 0
    assert any(trial["received_bytes"] for trial in trials)
    return trials


def wait_flowing(daemon, name="a"):
    daemon.wait_state(name, "warm")
    for metric in ("path_received_bytes_total", "path_rtt_seconds_count"):
        daemon.wait_metric(metric, (daemon.metrics()(metric, path=name) or 0) + 1, path=name)


def test_every_op_arrives_whole_on_what_both_adapters_can_do(start, subnet, host):
    near = host.add("mlx5_0", reads=4, ece=0b0111)
    host.add("mlx5_1", mtu=2048, ece=0b1101)
    far = host.add("mlx5_1", port=2)
    daemon = start(path(rx_device="mlx5_1:2", warm="no", verify="yes", service_level=3),
                   prefix=host.prefix)
    trials = whole_trials(daemon, op=OPS, rate="max", size=[17, "100K"], streams=2, flows=5)
    trials += whole_trials(daemon, op="read", rate=["max", "10Mbit"], depth=[1, 3])
    assert 4 * far.count("port_rcv_data") > sum(trial["received_bytes"] for trial in trials)

    for own, other in ((near, far), (far, near)):
        assert {(pair["dlid"], pair["mtu"], pair["grh"], pair["sl"], pair["ece"])
                for pair in subnet.used(own)} == {(other.lid, 2048, 0, 3, 0b0101)}
    assert {pair["reads"] for pair in subnet.used(far)} == {0, 4}
    assert len({pair["vector"] for pair in subnet.used(far)}) == 2
    assert not subnet.queue_pairs(near) and not subnet.queue_pairs(far)


def test_paths_spread_over_the_interrupts_that_are_near_the_adapter(start, subnet, host):
    host.add("mlx5_0")
    far = host.add("mlx5_1", vectors=63)
    daemon = start("".join(path(name, warm="no") for name in "abcdefgh"), prefix=host.prefix)
    whole_trials(daemon)
    vectors = {pair["vector"] for pair in subnet.used(far)}
    assert len(vectors) > 1 and max(vectors) < 8


def test_threads_spin_at_a_rate_that_empties_the_queue_while_they_would_sleep(start, host):
    need(len(os.sched_getaffinity(0)) > 1, "two CPUs")
    host.add("mlx5_0")
    host.add("mlx5_1")
    daemon = start(path(warm="no", poll="auto", size=64), prefix=host.prefix)
    cells = daemon.sweep(duration="50ms", rate=["10Mbit", "1Gbit"])["cells"]
    assert [cell["resolved"]["poll"] for cell in cells] == ["sleep", "spin"]


def test_small_messages_take_turns_in_a_page_and_fit_inline(start, subnet, host):
    near, far = host.add("mlx5_0", inline_grain=16), host.add("mlx5_1")
    daemon = start(path(warm="no"), prefix=host.prefix)
    whole_trials(daemon, op=OPS, rate="max", size=50)
    assert {pair["span"] for pair in subnet.used(near) + subnet.used(far)} == {0, 63 * 64 + 50}


def test_small_messages_reach_a_gpu_which_the_cpu_cannot(start, subnet, host, tmp_path):
    need((BUILD / "cuda-stand-in.so").exists(), "CUDA")
    host.add("mlx5_0")
    far = host.add("mlx5_1")
    daemon = start(path(warm="no", verify="yes", size=16, rate="100kbit"),
                   prefix=(*host.prefix, *StandIn(tmp_path, direct=1).prefix))
    whole_trials(daemon, op=OPS, tx_memory="gpu", rx_memory=["gpu", "host"])
    assert {pair["scatters"] for pair in subnet.used(far)} == {0, 1}


def test_a_path_outlives_its_link_and_a_new_lid(start, host):
    near, far = host.add("mlx5_0"), host.add("mlx5_1", grh_required=1)
    daemon = start(path(op="read"), prefix=host.prefix)
    ends = daemon.path("a")
    assert [(ends[end]["device"], ends[end]["rdma"]["lid"]) for end in ("tx", "rx")] == [
        ("mlx5_0:1", near.lid), ("mlx5_1:1", far.lid)]
    assert ends["rx"]["rdma"]["outstanding_reads"] == 16

    far.set("state", "2: INIT")
    wait_for(lambda: "is a subnet manager running?" in daemon.log(), "the cause")
    far.set("lid", 77)
    far.set("state", "4: ACTIVE")
    wait_for(lambda: daemon.path("a")["rx"].get("rdma", {}).get("lid") == 77, "the new LID")
    wait_flowing(daemon)


def test_a_lid_that_changes_under_an_active_port_is_taken_up(start, subnet, host):
    near, far = host.add("mlx5_0"), host.add("mlx5_1")
    near.set("pkeys/0", "0x7fff")
    daemon = start(path(flows=2), prefix=host.prefix)
    far.set("lid", 77)
    wait_for(lambda: daemon.path("a")["rx"].get("rdma", {}).get("lid") == 77, "the new LID")
    wait_flowing(daemon)
    assert f"the LID of mlx5_1 has changed from {far.lid} to 77" in daemon.log()


def test_peers_connect_and_mend_a_flow_through_their_daemons(subnet, cluster):
    hosts, ports = cluster(2, rails=0), []
    keys = {"peer": "node2", "tx_device": "mlx5_0", "rx_device": "mlx5_0", "verify": "yes"}
    for member in hosts.hosts:
        host = subnet.host()
        ports.append(host.add("mlx5_0"))
        member.prefix = (*member.prefix, *host.prefix)
    sender, _ = hosts.start(rail(0, "rdma", name="a", op="read", flows=4, **keys), ready=False)
    wait_flowing(sender)
    restarts = sender.path("a")["restarts"]

    first = subnet.queue_pairs(ports[1])
    min(first).unlink()
    wait_for(lambda: len(subnet.queue_pairs(ports[1])) == 4, "a new queue pair")
    (new,) = subnet.queue_pairs(ports[1]) - first
    wait_for(lambda: subnet.has_received(new), "messages on it")
    assert len(first & subnet.queue_pairs(ports[1])) == 3
    assert sender.path("a")["restarts"] == restarts
    assert sender.metrics()("path_corrupt_messages_total", path="a") == 0

    whole_trials(sender, path="a", op=OPS, rate="max", flows=[1, 300], size=100)


def test_each_rail_of_a_glob_reaches_the_same_device_at_the_peer(subnet, cluster):
    hosts, ports = cluster(2, rails=0), []
    config = hosts.config(rail(0, "rdma", name="r", peer="node2", devices="mlx5_*", op="read",
                               tx_device=None, rx_device=None, verify="yes", warm="no"))
    daemons = []
    for member in hosts.hosts:
        host = subnet.host()
        ports.append([host.add(f"mlx5_{number}") for number in range(2)])
        member.prefix = (*member.prefix, *host.prefix)
        daemons.append(member.start(
            config.replace("[fleet]", f"sysfs_root = {host.sysfs}\n[fleet]")))
    for number, (near, far) in enumerate(zip(*ports)):
        assert far.count("port_rcv_data") == 0
        (trial,) = whole_trials(daemons[0], path=f"r.mlx5_{number}")
        assert 4 * far.count("port_rcv_data") > trial["received_bytes"]
        assert {pair["dlid"] for pair in subnet.used(near)} == {far.lid}


def test_what_cannot_work_says_why(start, host):
    host.add("mlx5_0")
    host.add("mlx5_1")
    host.add("beyond", prefix="fec0")
    host.add("unread", reads=0)
    host.add("irdma0", iwarp=1)
    for device, fact, value in (("no_lid", "lid", 0), ("down", "state", "1: DOWN"),
                                ("armed", "state", "3: ARMED"), ("limited", "pkeys/0", "0x7fff"),
                                ("tenant", "pkeys/0", "0x8012")):
        host.add(device).set(fact, value)
    card = host.sysfs / "devices/0000:3b:00.0"
    (card / "ice").mkdir(parents=True)
    (card / "driver").symlink_to("ice")
    (host.sysfs / "class/infiniband/irdma0/device").symlink_to(card)
    causes = {
        "there is no device mlx5_2; the RDMA devices are armed, beyond, ": {"rx_device": "mlx5_2"},
        "mlx5_1 has no port 2": {"rx_device": "mlx5_1:2"},
        "rx_device must name one too": {"rx_device": "lo"},
        "tx_device must name one too": {"tx_device": "lo"},
        "its name or an IPoIB address, not both": {"rx_address": "127.0.0.1"},
        "is in another InfiniBand subnet": {"rx_device": "beyond"},
        "rx: no_lid:1 has no LID; is a subnet manager running?": {"rx_device": "no_lid"},
        "port 1 of down is down: it has no link": {"rx_device": "down"},
        "(armed); is a subnet manager running?": {"rx_device": "armed"},
        "0x8012 and 0xffff, are of different partitions": {"rx_device": "tenant"},
        "are both of limited members": {"tx_device": "limited", "rx_device": "limited"},
        "is InfiniBand, where service_level sets the class": {"dscp": 26},
        "op: unread cannot read": {"rx_device": "unread", "op": "read"},
        "set pci/0000:3b:00.0 name enable_iwarp value false": {"rx_device": "irdma0"},
    }
    daemon = start("".join(path(f"p{number}", **keys) for number, keys in
                           enumerate(causes.values())), prefix=host.prefix, ready=False)
    for number, cause in enumerate(causes):
        assert cause in daemon.wait_state(f"p{number}", "failed")["error"]
