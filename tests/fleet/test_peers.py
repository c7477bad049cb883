"""Paths between hosts, with TLS and tokens."""
import json
import os
import signal
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from harness.client import value
from harness.cluster import rail
from harness.daemon import schedule, section
from harness.support import BUILD, is_alive, need_dpdk, run, wait_for


def wait_error(node, part, name="rail0"):
    return wait_for(lambda: part in (error := node.path(name)["error"] or "") and error, part)


def wait_flowing(node, name="rail0"):
    node.wait_state(name, "warm")
    node.wait_metric("path_received_bytes_total",
                     node.metrics()("path_received_bytes_total", path=name) + 1, path=name)


def test_one_file_keeps_a_ring_warm_on_each_rail(cluster):
    hosts = cluster(3, rails=2)
    nodes = hosts.start(rail(0, "tcp") + rail(1, "udp", peer="next:2", rx_port=7000))
    for index, node in enumerate(nodes):
        after = [f"node{(index + step) % 3 + 1}" for step in (1, 2)]
        paths = node.status()["paths"]
        assert [(path["name"], path["peer"]) for path in paths] == [
            ("rail0", after[0]), ("rail1", after[0]), ("rail1", after[1])]
        assert paths[0]["rx"]["address"] == f"10.101.0.{after[0][-1]}"
        assert paths[0]["rx"]["pid"] in nodes[(index + 1) % 3].workers()
        assert sorted(end["rx"]["port"] for end in node.status()["lent"]
                      if end["path"] == "rail1") == [7000, 7001]
    metrics = nodes[0].wait_metric("path_received_messages_total", 250, path="rail1", peer="node3")
    assert metrics("path_lost_messages_total", path="rail1", peer="node3") == 0
    assert metrics("path_rtt_seconds_count", path="rail1", peer="node3") > 0
    assert metrics("worker_cpu_seconds_total", path="rail1", peer="node3", end="rx") > 0
    assert nodes[2].metrics()("port_up", device="rail1") == 1
    assert "rail1 to node3" in nodes[0].cli("status").stdout
    assert all(hosts.token not in node.log() for node in nodes)


def test_loss_and_rate_agree_with_the_network_and_evidence_comes_from_both_hosts(cluster):
    hosts = cluster(2)
    pinned = {"warm": "no", "tx_cpus": "auto", "rx_cpus": "auto"}
    first, second = hosts.start(rail(0, "udp", batch=1, **pinned)
                                + rail(0, name="tcp", size="64K", **pinned))
    receiver = hosts.hosts[1].namespace
    receiver.filter("meta l4proto udp numgen inc mod 100 == 0 counter drop")
    sweep = first.sweep(path="rail0", rate="8Mbit", duration="500ms")
    (cell,), (trial,) = sweep["cells"], sweep["cells"][0]["trials"]
    tries = [trial, *filter(None, [trial.get("discarded")])]
    assert sum(each["lost_messages"] for each in tries) == receiver.filtered_packets() > 0
    assert (cell["peer"], cell["cell"]) == ("node2", "size=1000 rate=8Mbit batch=1 poll=sleep "
                                                     "peer=node2")
    assert [(port.get("host"), port["device"]) for port in trial["ports"]] == [
        (None, "rail0"), ("node2", "rail0")]
    assert all("busy_ratio" in cpu for cpu in trial["cpus"]) and len(trial["cpus"]) == 2
    assert "shared_core" not in cell["flags"]
    assert sweep["host"]["peers"]["node2"]["name"] == "node2"

    hosts.hosts[1].shape("rail0", "100mbit")
    cell = first.cell(path="tcp", duration="1s", warmup="300ms")
    assert value(cell, "throughput_bps") == pytest.approx(95.6e6, rel=0.1)
    wait_for(lambda: not first.workers() and not second.workers(), "the workers to end")


def test_dpdk_runs_between_two_hosts(cluster):
    need_dpdk()
    device = "net_af_packet,iface=rail0"
    first, _ = cluster(2).start(rail(0, "dpdk", peer="node2", tx_device=device, rx_device=device))
    metrics = first.wait_metric("path_rtt_seconds_count", 1, path="rail0")
    assert metrics("path_stray_messages_total", path="rail0") < 20
    trial = first.cell(rate="2Mbit", verify=True, duration="300ms")["trials"][0]
    assert trial["received_messages"] == trial["sent_messages"] > 0
    assert trial["corrupt_messages"] == 0


def test_a_peer_that_is_killed_or_restarted_is_reported_and_the_path_returns(cluster):
    hosts = cluster(2)
    first, second = hosts.start(rail(0, "udp"))
    workers, served = second.workers(), first.status()["lent"][0]["rx"]["pid"]
    second.stop(signal.SIGKILL)
    assert "Connection refused" in wait_error(first, "rx at node2: cannot reach the daemon")
    assert first.path("rail0")["failure"] == {"kind": "peer_unavailable", "end": "rx",
                                              "host": "node2"}
    assert first.metrics()("path_peer_up", path="rail0") == 0
    assert first.cli("check", check=False).returncode == 1
    wait_for(lambda: not any(map(is_alive, [*workers, served])), "the workers to end")
    assert "node2 has fallen silent" in first.log()
    assert "cannot reach" in first.cell(rate="1M")["error"]

    second = hosts.hosts[1].start(hosts.config(rail(0, "udp")))
    wait_flowing(first)
    restarts = first.path("rail0")["restarts"]
    second.stop()
    wait_error(first, "rx at node2: cannot reach the daemon")
    assert first.metrics()("path_peer_up", path="rail0") == 0
    second = hosts.hosts[1].start(hosts.config(rail(0, "udp")))
    wait_for(lambda: first.path("rail0")["restarts"] > restarts, "a restart")
    wait_flowing(first)
    assert first.metrics()("path_lost_messages_total", path="rail0") == 0


def test_a_peer_that_is_frozen_or_cut_off_is_reported_and_leaves_no_worker(cluster):
    hosts = cluster(3)
    first, frozen, cut_off = hosts.start(rail(0, peer="next:2"))
    os.kill(frozen.pid, signal.SIGSTOP)
    hosts.hosts[2].plug("admin", "down")
    try:
        wait_for(lambda: all("cannot reach the daemon" in (path["error"] or "")
                             for path in first.status()["paths"]), "both paths to fail")
        assert "frozen or cut off" in first.status()["paths"][0]["error"]
        wait_for(lambda: not first.workers() and not cut_off.workers(), "the leases to run out")
    finally:
        os.kill(frozen.pid, signal.SIGCONT)
    hosts.hosts[2].plug("admin", "up")
    for node in (first, frozen, cut_off):
        node.wait_ready()
        wait_for(lambda: len(node.workers()) == 4, "two senders and two receivers")


def test_two_hosts_that_sweep_at_each_other_take_turns(cluster):
    hosts = cluster(3)
    nodes = hosts.start(rail(0, size="64K"))
    for host in hosts.hosts:
        host.shape("rail0", "100mbit")
    restarts = [node.path("rail0")["restarts"] for node in nodes]
    request = {"duration": "500ms", "warmup": "200ms", "repeats": 2}
    ids = [nodes[0].submit(**request), nodes[1].submit(peer="node1", **request)]
    # Its peer is locked, so the third host's path rests although it has no part in either.
    nodes[2].wait_state("rail0", "resting")
    both = [node.result(each)["cells"][0]["trials"] for node, each in zip(nodes, ids)]
    early, late = sorted(both, key=lambda trials: trials[0]["started"])
    assert early[-1]["started"] < late[0]["started"]
    assert all(trial["measures"]["throughput_bps"] > 80e6 for trial in early + late)
    for node in nodes:
        wait_flowing(node)
    assert [node.path("rail0")["restarts"] for node in nodes] == restarts


def test_a_peer_s_pause_rests_the_path_and_raises_nothing(cluster):
    first, second = cluster(2).start(rail(0) + schedule("nightly", rate="1M"))
    restarts = first.path("rail0")["restarts"]
    first.sweep(run="nightly")
    valid = first.metrics()("sweep_valid", sweep="nightly", peer="node2")
    wait_flowing(first)
    second.pause(holder="job")
    assert not second.workers()
    first.wait_state("rail0", "peer_paused")
    wait_for(lambda: not first.workers(), "the sender to end")
    assert first.request("GET", "/readyz").status == 200

    assert "node2: the host is paused by 'job'" in first.sweep(run="nightly")["error"]
    metrics = first.metrics()
    assert metrics("sweep_valid", sweep="nightly", peer="node2") == valid
    assert metrics("sweep_throughput_bytes_per_second", sweep="nightly") > 0
    assert metrics("sweep_excused_timestamp_seconds") > 0
    assert first.cell(rate="1M", holder="job")["status"] != "failed"
    second.resume(holder="job")
    wait_flowing(first)
    assert first.path("rail0")["restarts"] == restarts


def test_the_receiver_decides_what_it_serves(cluster):
    hosts = cluster(2)
    idle = {"warm": "no", "peer": "node2"}
    sender = hosts.hosts[0].start(hosts.config(
        "".join(rail(0, name=name, **idle) for name in ("rail0", "unknown", "other", "inside"))))
    cpu = min(os.sched_getaffinity(0))
    hosts.hosts[1].start(hosts.config(
        rail(0, rx_device="admin", rx_cpus=cpu, **idle) + rail(0, "udp", name="other", **idle)
        + section("inside", "tcp", warm="no"), fleet="max_rate = 5Mbit"))
    trial = sender.cell(path="rail0", rate="5Mbit")["trials"][0]
    assert trial["ports"][1]["device"] == "admin" and trial["cpus"][1]["cpu"] == cpu
    for request, cause in (({"rate": "6M"}, "its max_rate is 5Mbit, and this run asks for 6Mbit"),
                           ({"rate": "max"}, "asks for max"),
                           ({"workload": "fft"}, "offers no GPU"),
                           ({"path": "unknown"}, "has no [path unknown]"),
                           ({"path": "other"}, "its [path other] is udp"),
                           ({"path": "inside"}, "is on loopback")):
        assert cause in sender.cell(**{"path": "rail0", "rate": "1M", **request})["error"]
    refusal = sender.request("POST", "/api/v1/sweeps", {"peer": "10.101.0.2"})
    assert (refusal.status, refusal.json()["error"]["field"]) == (400, "peer")


def step(node, op=None, **fields):
    """Speaks as a peer would."""
    request = {"protocol": 1, "from": "node1", **fields, **({"op": op} if op else {})}
    answer = node.call("POST", "/api/v1/ends/abc", request)
    return answer if "reply" in answer or "fault" in answer or not op else wait_for(
        lambda: "reply" in (later := step(node)) and later, "the step")


@pytest.mark.parametrize("transport", ["udp", "dpdk"])
def test_a_receiver_sends_nothing_to_an_address_that_a_request_names(cluster, cleanup, transport):
    if transport == "dpdk":
        need_dpdk()
    hosts = cluster(3)
    device = {"udp": "rail0", "dpdk": "net_af_packet,iface=rail0"}[transport]
    receiver = hosts.hosts[1].start(hosts.config(rail(0, transport, warm="no", tx_device=device,
                                                      rx_device=device)))
    with hosts.hosts[2].namespace.entered():
        third = cleanup.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_RAW))
        third.bind(("rail0", 0x0800))
    third.setblocking(False)
    aim = {"address": "10.101.0.3", "port": 9, "mac": third.getsockname()[4].hex(":")}
    hostile = {"sends": True, "endpoint": aim, "other": aim["address"], "address": "10.100.0.2"}
    located = step(receiver, "locate", path="rail0", transport=transport, token=1,
                   settings={"rate": 1000000}, **hostile)
    assert located["reply"]["address"] != "10.100.0.2"
    for op in ("open", "connect", "start", "tick", "stop", "close"):
        assert "fault" not in step(receiver, op, **hostile)
    with pytest.raises(BlockingIOError):
        while third.recv(2000)[23] != socket.IPPROTO_UDP:
            continue


def test_a_sender_that_breaks_its_rate_loses_its_end(cluster, cleanup):
    hosts = cluster(2)
    receiver = hosts.hosts[1].start(hosts.config(rail(0, "udp", warm="no"), "max_rate = 1Mbit"))
    step(receiver, "locate", path="rail0", transport="udp", token=1,
         settings={"rate": 1000, "size": 60000})
    endpoint = step(receiver, "open")["reply"]["endpoint"]
    step(receiver, "connect"), step(receiver, "start")
    with hosts.hosts[0].namespace.entered():
        sender = cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    for sequence in range(40):
        message = (1).to_bytes(8, "little") + sequence.to_bytes(8, "little")
        sender.sendto(message.ljust(60000), (endpoint["address"], endpoint["port"]))
    renewal = {"protocol": 1, "from": "node1"}
    wait_for(lambda: b"does not keep to the rate" in receiver.request(
        "POST", "/api/v1/ends/abc", renewal).body, "the refusal")
    wait_for(lambda: not receiver.workers(), "the worker to end")


def test_an_end_that_a_pause_closed_is_excused_after_the_pause_too(cluster):
    hosts = cluster(2)
    receiver = hosts.hosts[1].start(hosts.config(rail(0, warm="no")))
    step(receiver, "locate", path="rail0", transport="tcp", token=1)
    receiver.pause(holder="job")
    receiver.resume(holder="job")
    answer = step(receiver)
    assert (answer["fault"], answer.get("rest")) == ("the host is paused", "pause")


def test_another_version_works_or_says_why_not(cluster):
    hosts = cluster(2)
    receiver = hosts.hosts[1].start(hosts.config(rail(0, warm="no")))
    wish = {"protocol": 1, "from": "node1", "op": "locate", "path": "rail0", "transport": "tcp"}
    for change, cause in (({"protocol": 2}, "version 1 of the peers' protocol, and the sender "
                                            "version 2"),
                          ({"settings": {"warp": 9}}, "does not know the setting warp"),
                          ({"from": "stranger"}, "stranger is not among the hosts")):
        reply = receiver.request("POST", "/api/v1/ends/abc", {**wish, **change})
        assert reply.status >= 400 and cause in reply.json()["error"]["message"]
    assert "reply" in step(receiver, added_later=True, **wish)
    reply = receiver.request("POST", "/api/v1/ends/abc", {**wish, "op": "warp"})
    assert "does not know the step 'warp'" in reply.json()["error"]["message"]


@pytest.mark.parametrize("transport, pause", [
    ("tcp", {"for": "200ms"}), ("udp", {"for": "200ms", "keep_warm": True}), ("tcp", {})])
@pytest.mark.quiet
def test_a_peer_s_pause_in_the_midst_of_a_trial_spoils_no_metric(cluster, transport, pause):
    first, second = cluster(2).start(
        rail(0, transport, warm="no") + schedule("nightly", rate="1M", duration="1500ms"))
    first.undisturbed(run="nightly", duration="1500ms")
    running = first.submit(run="nightly")
    wait_for(lambda: any(end["received_bytes"] and end["use"] == "trial"
                         for end in second.status()["lent"]), "the trial")
    second.pause(**pause)
    assert first.result(running)["state"] == ("done" if pause else "failed")
    assert first.metrics()("sweep_throughput_bytes_per_second", sweep="nightly") > 0


def test_a_sweep_outlasts_a_restart_of_its_peer_but_not_its_removal(cluster):
    hosts = cluster(3)
    paths = rail(0, warm="no")
    first, _, third = hosts.start(paths)
    request = {"peer": "node3", "rate": "1M", "duration": "1s", "warmup": 0, "repeats": 2}
    running = first.submit(**request)
    wait_for(third.workers, "the trial")
    third.stop()
    third = hosts.hosts[2].start(hosts.config(paths))
    assert "error" not in first.result(running)["cells"][0]

    running = first.submit(**{**request, "duration": "1h"})
    first.wait_state("rail0", "resting"), wait_for(third.workers, "the trial")
    first.reload(hosts.config(paths).replace("node[1-3]", "node[1-2]"))
    assert "'node3' is not among the hosts" in first.result(running)["error"]
    wait_for(lambda: not third.workers(), "its worker to end")


def test_check_blames_the_end_that_the_failures_name_and_nobody_if_they_name_none(cluster, cleanup):
    hosts = cluster(3)
    nodes = hosts.start(rail(0, peer="next:2"))
    first = nodes[0]

    def fail_at(end):
        for node in nodes:
            node.reload(hosts.config(rail(0, peer="next:2", **{f"{end}_device": "absent"})))
        wait_for(lambda: [path.get("failure", {}).get("end") for path in first.status()["paths"]]
                 == [end, end], f"both paths to fail at {end}")
        return first.cli("check", check=False).returncode
    assert fail_at("rx") == 1
    assert fail_at("tx") == 2

    older = first.status()
    for path in older["paths"]:
        assert path.pop("failure") == {"kind": "worker_error", "end": "tx"}

    class OlderDaemon(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(older if "status" in self.path else {}).encode())
    server = cleanup.enter_context(HTTPServer(("127.0.0.1", 0), OlderDaemon))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cleanup.callback(server.shutdown)
    assert run(BUILD / "warmwire", "check", "--url", f"http://127.0.0.1:{server.server_port}",
               check=False).returncode == 1


def test_a_refusal_and_the_cables_of_others_are_not_this_host_s_fault(cluster):
    hosts = cluster(4)
    paths = rail(0, peer="next:2")
    first, second, *_ = hosts.start(paths)
    second.reload(hosts.config(paths, "max_rate = 1k"))
    wait_error(first, "its max_rate")
    assert first.metrics()("path_peer_up", peer="node2") == 0
    second.reload(hosts.config(paths))
    first.wait_ready()

    def all_fail():
        return all(path["error"] for path in first.status()["paths"])
    for host in hosts.hosts[1:3]:
        host.plug("rail0", "down")
    wait_for(all_fail, "both paths to fail")
    assert first.cli("check", check=False).returncode == 1
    assert second.cli("check", check=False).stdout.count("the link is down") <= 1


def test_a_reload_of_what_a_host_sends_leaves_what_it_receives_alone(cluster):
    hosts = cluster(2)
    first, second = hosts.start(rail(0, "udp", rx_port=7000), "max_rate = 3Mbit")
    before = second.path("rail0")
    for keys in ({"rate": "3Mbit"}, {"size": 500, "streams": 2, "dscp": 8}, {"warm": "no"},
                 {"tx_cpus": "auto", "tx_device": "admin", "link_speed": "10G"}):
        first.reload(hosts.config(rail(0, "udp", rx_port=7000, **keys), "max_rate = 3Mbit"))
        assert [end["rx"]["pid"] for end in first.status()["lent"]] == [before["rx"]["pid"]]
        if "warm" not in keys:
            assert first.wait_state("rail0", "warm")["rx"]["port"] == 7000
    wait_flowing(second)
    assert second.path("rail0")["restarts"] == before["restarts"]
    assert "its max_rate" not in first.log()

    first.reload(hosts.config(rail(0, "udp", rx_port=7100)))
    wait_for(lambda: second.path("rail0")["rx"].get("port") == 7100, "the new port")
    assert "a reload changed what it serves" in second.log()


def test_the_log_tells_paths_of_one_name_apart(cluster):
    hosts = cluster(3)
    first, *_ = hosts.start(rail(0, "udp", peer="next:2"))
    hosts.hosts[2].plug("rail0", "down")
    wait_for(lambda: "stalled" in first.log(), "the stall")
    first.reload(hosts.config(rail(0, "udp", size=500)))
    for line in ("node2: warm", "node3: warm", "node3: stalled", "node3: removed",
                 "node2: changed"):
        assert f"path rail0 to {line}" in first.log()
    assert "node2: stalled" not in first.log()
