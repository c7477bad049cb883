"""Each release, built from git, at work with today's build, as in a fleet that is half upgraded."""
import json
import re
import shutil
import signal

import pytest

from compatibility import tour
from compatibility.promise import (assert_none, assert_still_true, changed_answers, config,
                                   differences, fields_of, releases)
from harness.client import over_all_tries
from harness.cluster import rail
from harness.daemon import section
from harness.guests import boot_two, wait_warm
from harness.infiniband import Subnet
from harness.packages import build_commit
from harness.support import BUILD, SOURCE, need, run, wait_for


@pytest.fixture(scope="module", params=releases(), ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def released(release, tmp_path_factory):
    """The folder of its programs."""
    if not shutil.which("git") or not (SOURCE / ".git").exists():
        pytest.skip(f"needs git and a checkout, to build {release.name}")
    if run("git", "-C", SOURCE, "cat-file", "-e", release.name, check=False).returncode:
        pytest.skip(f"needs commit {release.name}, which git does not find in this checkout")
    folder = tmp_path_factory.mktemp(release.name)
    build_commit(release.name, folder, "--without-cuda", "CFLAGS=-O1")
    return folder


@pytest.fixture(params=["old-to-new", "new-to-old"])
def mixed(request, cluster, released):
    """Makes a cluster in which the second host's version is not that of the others."""
    def make(size):
        hosts = cluster(size)
        for host in hosts.hosts:
            if (host.number == 2) == (request.param == "new-to-old"):
                host.build = released
        return hosts
    return make


def wait_flowing(node, name="rail0"):
    node.wait_state(name, "warm")
    for metric in ("path_received_bytes_total", "path_rtt_seconds_count"):
        node.wait_metric(metric, (node.metrics()(metric, path=name) or 0) + 1, path=name)


@pytest.mark.parametrize("transport", ["tcp", "udp", "dpdk"])
def test_a_warm_path_flows_and_every_byte_is_right(mixed, transport):
    keys = {"verify": "yes"}
    if transport == "dpdk":
        need((BUILD / "warmwire-dpdk").exists(), "DPDK")
        keys |= dict.fromkeys(("tx_device", "rx_device"), "net_af_packet,iface=rail0")
    sender, receiver = mixed(2).start(rail(0, transport, peer="node2", **keys))
    metrics = sender.wait_metric("path_received_messages_total", 200, path="rail0")
    wait_flowing(sender)
    assert sender.path("rail0")["rx"]["pid"] in receiver.workers()
    assert metrics("path_peer_up", path="rail0") == 1
    for count in ("lost", "corrupt", "duplicate"):
        assert metrics(f"path_{count}_messages_total", path="rail0") == 0
    assert sender.cli("check").stdout.startswith("WARMWIRE OK")


def test_an_old_peer_says_that_it_cannot_send_on_request(cluster, released):
    hosts = cluster(2)
    hosts.hosts[1].build = released
    new, _ = hosts.start(rail(0, "udp", warm="no"))
    for direction in ("in", "both"):
        for cell in new.sweep(direction=direction, rate="1M")["cells"]:
            assert "from node2: its Warmwire is too old to send on request" in cell["error"]
    assert "error" not in new.cell(rate="1M")


def test_an_old_peer_says_that_it_has_no_flows(cluster, released):
    hosts = cluster(2)
    hosts.hosts[1].build = released
    hosts.hosts[1].start(hosts.config(rail(0, "udp", peer="node2")))
    sender = hosts.hosts[0].start(hosts.config(rail(0, "udp", peer="node2", flows=8)))
    assert "does not know the setting flows" in sender.wait_state("rail0", "failed")["error"]
    assert sender.path("rail0")["sent_messages"] == 0


def test_an_old_peer_is_said_to_know_no_rdma_device_by_name(mixed, tmp_path):
    hosts, subnet = mixed(2), Subnet(tmp_path)
    adapters = subnet.host()
    adapters.add("mlx5_0")
    config = hosts.config(rail(0, "rdma", peer="node2", tx_device="mlx5_0", rx_device="mlx5_0"))
    for host in hosts.hosts:
        host.prefix = (*host.prefix, *adapters.prefix) if host.build == BUILD else host.prefix
    sender, _ = (host.start(config.replace("[fleet]", f"sysfs_root = {adapters.sysfs}\n[fleet]"))
                 for host in hosts.hosts)
    wait_for(lambda: "Warmwire is too old" in (sender.path("rail0")["error"] or ""), "the cause")


def test_rdma_with_an_old_peer_keeps_to_its_depth_and_buffers(released, cleanup, tmp_path):
    """Between two of today's, a fast paced flow is deeper, and small writes fill a page."""
    new, old = boot_two(cleanup, tmp_path,
                        section("a", "rdma", peer="next:1", tx_device="eth0", rx_device="eth0",
                                size="4K", rate="100kbit", poll="sleep"), (BUILD, released))
    for guest in new, old:
        wait_warm(guest, "a")
    for guest in new, old:
        small = guest.cell(op="write", size=100, rate="100kbit", duration="500ms")
        fast = guest.cell(op="write", size="16K", rate="20Gbit", verify=True, duration="500ms")
        for (trial,) in small["trials"], fast["trials"]:
            assert trial["received_messages"] == trial["sent_messages"] > 1, trial
        assert (fast["resolved"]["depth"], fast["trials"][0]["corrupt_messages"]) == (64, 0)
    assert "'read'" in new.cell(op="read")["error"]


def test_an_old_peer_gets_short_echoes_and_no_probe(mixed):
    """So round trips are timed and not split, and a port with a larger MTU goes unnoticed."""
    hosts = mixed(2)
    for host in hosts.hosts:
        host.namespace.ip("link set rail0 mtu 9000")
        host.namespace.filter("udp length > 1008 counter", hook="output")
    nodes = hosts.start(rail(0, "udp", batch=1) + rail(0, name="tcp"))
    for node, host in zip(nodes, hosts.hosts):
        # These take longer to come than the first probe would.
        metrics = node.wait_metric("path_rtt_seconds_count", 20, path="tcp")
        assert metrics("path_rtt_seconds_count", path="rail0") > 10
        assert not metrics.find("path_network_rtt_seconds_count")
        assert not any(count for _, count in metrics.find("path_stray_messages_total"))
        assert host.namespace.filtered_packets() == 0


def test_a_sweep_counts_what_the_network_dropped_with_evidence_from_both_hosts(mixed):
    hosts = mixed(2)
    sender, receiver = hosts.start(rail(0, "udp", batch=1, warm="no", tx_cpus="auto",
                                        rx_cpus="auto") + rail(0, name="tcp", warm="no"))
    far_side = hosts.hosts[1].namespace
    far_side.filter("meta l4proto udp numgen inc mod 100 == 0 counter drop")
    sweep = sender.sweep(path="rail0", rate="8Mbit", duration="500ms")
    (trial,) = sweep["cells"][0]["trials"]
    assert over_all_tries(trial, "lost_messages") == far_side.filtered_packets() > 0
    assert [port.get("host") for port in trial["ports"]] == [None, "node2"]
    assert ["busy_ratio" in cpu for cpu in trial["cpus"]] == [True, True]
    assert sweep["host"]["peers"]["node2"]["name"] == "node2"

    cells = sender.sweep(path="tcp", size="100,8K", streams="1,2", rate="9M", verify=True)["cells"]
    assert len(cells) == 4
    for (trial,) in (cell["trials"] for cell in cells):
        assert trial["received_bytes"] == trial["sent_bytes"] > 0 == trial["corrupt_messages"]
    wait_for(lambda: not sender.workers() and not receiver.workers(), "the workers to end")


def test_a_lock_rests_a_third_host_and_holds_back_the_peer_s_own_sweep(mixed):
    nodes = first, second, third = mixed(3).start(rail(0, peer="next:1"))
    restarts = [node.path("rail0")["restarts"] for node in nodes]
    endless = first.submit(rate="1M", duration="1h", repeats=1)
    first.wait_state("rail0", "sweeping")
    assert "node1" in second.status()["fleet"]["locked_by"]
    second.wait_state("rail0", "resting"), third.wait_state("rail0", "resting")
    waiting = second.submit(rate="1M", duration="100ms", repeats=1)
    wait_for(lambda: "waiting_for" in second.get(f"/api/v1/sweeps/{waiting}"), "it to wait")
    first.call("DELETE", f"/api/v1/sweeps/{endless}")
    assert second.result(waiting)["cells"][0]["trials"][0]["received_messages"] > 0
    for node in nodes:
        wait_flowing(node)
    assert [node.path("rail0")["restarts"] for node in nodes] == restarts


def test_a_peer_s_pause_rests_the_path_and_admits_only_its_holder(mixed):
    sender, receiver = mixed(2).start(rail(0))
    restarts = sender.path("rail0")["restarts"]
    receiver.pause(holder="job")
    assert not receiver.workers()
    sender.wait_state("rail0", "peer_paused")
    assert sender.cli("check").stdout.startswith("WARMWIRE OK")
    assert "paused by 'job'" in sender.sweep(rate="1M")["error"]
    assert sender.cell(rate="1M", holder="job")["trials"][0]["received_messages"] > 0
    receiver.resume(holder="job")
    wait_flowing(sender), wait_flowing(receiver)
    assert sender.path("rail0")["restarts"] == restarts


@pytest.mark.parametrize("transport", ["tcp", "udp"])
def test_a_path_outlasts_a_peer_s_reload_and_restart_and_drains_if_the_peer_says_so(mixed,
                                                                                    transport):
    hosts = mixed(2)
    peer_is_new = hosts.hosts[1].build == BUILD
    sender, receiver = hosts.start(rail(0, transport, peer="node2"))
    paths = hosts.config(rail(0, transport, peer="node2", rx_port=7000))
    failures = sender.log().count("failed")
    receiver.reload(paths)
    wait_for(lambda: sender.path("rail0")["rx"].get("port") == 7000, "the new port")
    wait_flowing(sender)
    assert (sender.log().count("failed") == failures) == peer_is_new
    receiver.stop()
    path = wait_for(lambda: not (now := sender.path("rail0"))["peer_up"] and now, "the failure")
    assert (path["state"], path["lost_messages"]) == ("failed", 0)
    assert path["received_messages"] == path["sent_messages"] or not peer_is_new
    hosts.hosts[1].start(paths)
    wait_flowing(sender)


def test_pairs_finds_the_slow_host(mixed):
    hosts = mixed(4)
    for host in hosts.hosts:
        host.shape("rail0", "20mbit" if host.number == 2 else "100mbit")
    first, *_ = hosts.start(rail(0, warm="no", size="64K"))
    result = first.cli("pairs", "--json", "--duration", "400ms", "--tolerance", "40%", check=False)
    found = json.loads(result.stdout)
    assert (result.returncode, len(found["pairs"])) == (1, 12)
    assert [(fault["host"], fault["device"]) for fault in found["faults"]] == [("node2", "rail0")]


def test_hosts_that_are_upgraded_in_turn_keep_their_paths_sweeps_and_fields(cluster, released):
    def fields(node):
        wait_flowing(node)
        status = wait_for(lambda: "rtt_mean_seconds" in (now := node.status())["paths"][0]
                          and now["lent"] and now, "a second of traffic each way")
        return set(fields_of({part: status[part] for part in ("fleet", "lent", "paths", "ports")}))

    hosts = cluster(2)
    for host in hosts.hosts:
        host.build = released
    nodes = hosts.start(rail(0))
    for index, host in enumerate(hosts.hosts):
        before = fields(nodes[index])
        sweep = nodes[index].sweep(rate="1M")
        nodes[index].stop()
        host.build = BUILD
        nodes[index] = host.start(hosts.config(rail(0)))
        wait_flowing(nodes[0]), wait_flowing(nodes[1])
        assert_still_true(before, fields(nodes[index]))
        assert_none(differences(sweep, nodes[index].result(sweep["id"])))


def use_client(daemon, folder):
    daemon.cli = lambda *words, **options: run(folder / "warmwire", "--url", daemon.url, *words,
                                               **options)


def test_its_client_drives_today_s_daemon(release, released, tmp_path):
    with tour.start(tmp_path) as daemon:
        use_client(daemon, released)
        for part, facts in tour.observed(daemon).items():
            assert_still_true(release.facts(part), facts)
        assert "warm-tcp" in daemon.cli("status").stdout


@pytest.mark.quiet
def test_today_s_client_reads_its_daemon(released, start):
    daemon = start(section("good", "udp"), build=released)
    wait_for(lambda: "loss_ratio" in daemon.path("good"), "a second of traffic")
    shown = daemon.cli("status").stdout
    assert re.search(r"(?m)^good .* 0% ", shown) and "MIN" not in shown and "incident" not in shown
    assert daemon.cli("check").stdout.startswith("WARMWIRE OK")
    for words in ([], ["--json"], ["0123"], ["--accept", "0123"]):
        refusal = daemon.cli("incidents", *words, check=False)
        assert (refusal.returncode, refusal.stdout) == (2, "")
        assert "too old to keep incidents" in refusal.stderr
    wait_for(lambda: daemon.undisturbed(rate="100M", duration="300ms", name="n",
                                        min_throughput="1G")
             and daemon.cli("check", check=False).returncode == 2, "a lasting regression")
    listed = daemon.cli("regressions", check=False)
    assert listed.returncode == 1 and re.search(r"(?m)^good .* UTC .* n ", listed.stdout)
    daemon.reload(section("bad", "tcp", rx_device="missing"))
    daemon.wait_state("bad", "failed")
    checked = daemon.cli("check", check=False)
    assert checked.returncode == 2 and "no device" in checked.stdout


def test_its_client_reads_its_store_through_today_s_daemon(release, released, start, tmp_path):
    release.copy_state(tmp_path / "state")
    daemon = start(config(), state=tmp_path / "state")
    use_client(daemon, released)
    assert_none(changed_answers(daemon, release))


def test_an_older_host_is_listed_with_its_version_and_is_no_fault(cluster, released):
    hosts = cluster(3)
    hosts.hosts[0].build = released
    older, second, third = hosts.start(rail(0, "udp"))
    report = third.get("/api/v1/fleet")
    assert not report["faults"]
    assert {"up": True, "reason": "older", "version": older.status()["version"]}.items() \
        <= report["hosts"][0].items()
    asked = run(*hosts.hosts[0].prefix, BUILD / "warmwire", "fleet", check=False)
    assert asked.returncode == 2 and "too old" in asked.stderr
    third.stop(signal.SIGKILL)
    second.wait_metric("fault_open", 1, kind="host", host="node3")


@pytest.mark.quiet
def test_a_pin_of_the_release_lacks_settings_and_that_is_no_change(released, start, link):
    text, request = link.section("a", "udp", warm="no", rate="50M"), {"duration": "300ms"}
    old = start(text, build=released)
    old.cli("baseline", "pin", old.undisturbed(**request)["id"])
    old.stop()
    link.tx.ip("link set va mtu 1600")
    sweep = start(text, state=old.state).undisturbed(**request)
    assert all(port["settings"] for port in sweep["host"]["ports"])
    assert [change["what"] for change in sweep["cells"][0]["comparison"]["host_changes"]
            if "version" not in change["what"]] == ["mtu of va"]


@pytest.mark.punctual
def test_compare_takes_what_the_release_printed_of_pairs(released, cluster, tmp_path):
    hosts = cluster(3)
    for host in hosts.hosts:
        host.build = released
    node, *_ = hosts.start(rail(0, "udp", warm="no"))
    for name in "before", "after":
        (tmp_path / name).write_text(node.cli("pairs", "--json", "--rate=20M", check=False).stdout)
        hosts.hosts[1].namespace.run(
            *"tc qdisc replace dev rail0 root tbf rate 5mbit burst 32k limit 1m".split())
    compared = run(BUILD / "warmwire", "compare", tmp_path / "before", tmp_path / "after",
                   check=False)
    assert compared.returncode == 1 and "node2 is worse: throughput as sender" in compared.stdout
    assert "does not record what may have changed" in compared.stdout
