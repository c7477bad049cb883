"""The numbers against a truth made outside Warmwire: the kernel's shaper and firewall."""
import json
import re

import pytest

from harness.client import over_all_tries, value
from harness.daemon import IDLE, settled_counts
from harness.libfabric import also_ofi
from harness.network import Link
from harness.support import wait_for

DATA = "udp dport 7700"
# By their length, since a warm path's probes of the MTU have the same ports and are no messages.
EVERY_HUNDREDTH = f"{DATA} udp length 1008 numgen inc mod 100 0 counter drop"


@pytest.fixture
def udp(start, link):
    def start_udp(ready=True, **keys):
        return start(link.section("a", "udp", rx_port=7700, **keys)
                     + IDLE, ready=ready)
    link.cut_datagrams_apart()
    return start_udp


@pytest.mark.quiet
def test_tcp_behind_a_shaper_reads_its_goodput(start, link):
    link.tx.run(*"tc qdisc replace dev va root tbf rate 1gbit burst 512k latency 20ms".split())
    daemon = start(link.section("a", "tcp", warm="no"))

    # A host that stalls can only lower the figure, so a low one is measured again.
    def reaches_goodput():
        measured = value(daemon.cell(duration="1s", warmup="300ms", poll="sleep"), "throughput_bps")
        assert measured < 956e6 * 1.02
        return measured > 956e6 * 0.98
    wait_for(reaches_goodput, "956 Mbit/s")


def test_one_datagram_in_a_hundred_reads_one_percent_in_a_trial(udp, link):
    daemon = udp(warm="no")
    link.rx.filter(EVERY_HUNDREDTH)
    cell = daemon.cell(path="a", rate="10Mbit", duration="2s")
    assert over_all_tries(cell["trials"][0], "lost_messages") == link.rx.filtered_packets()
    one_message = 1 / cell["trials"][0]["sent_messages"]
    assert value(cell, "loss_ratio") == pytest.approx(0.01, abs=one_message)
    assert cell["trials"][0]["drops"] == {"unexplained": cell["trials"][0]["lost_messages"]}


def test_one_datagram_in_a_hundred_reads_one_percent_when_warm(udp, link):
    link.rx.filter(EVERY_HUNDREDTH)
    daemon = udp()
    daemon.wait_metric("path_lost_messages_total", 20, path="a")
    counts = settled_counts(daemon)
    assert counts["lost"] == link.rx.filtered_packets() == -(-counts["sent"] // 100)
    assert counts["received"] == counts["sent"] - counts["lost"]
    assert counts["late"] == counts["reordered"] == counts["duplicate"] == 0


@pytest.mark.parametrize("side, hook", [("rx", "input"), ("tx", "output")])
def test_a_black_hole_reads_all_lost_in_a_trial(udp, link, side, hook):
    daemon = udp(warm="no")
    getattr(link, side).filter(f"{DATA} drop", hook)
    cell = daemon.cell(path="a", rate="10Mbit")
    assert value(cell, "loss_ratio") == 1 and value(cell, "throughput_bps") == 0
    assert "rtt_p50_seconds" not in cell["measures"]
    assert "stalled" in cell["flags"] and any("Nothing arrived" in note for note in cell["notes"])


def test_a_black_hole_stalls_a_warm_path_until_it_is_gone(udp, link):
    link.rx.filter(f"{DATA} counter drop")
    daemon = udp(ready=False)
    path = daemon.wait_state("a", "stalled")
    assert "nothing arrived" in path["error"] and path["loss_ratio"] == 1
    assert path["received_messages"] == 0 and path["lost_messages"] > 0
    assert daemon.metrics()("path_target_bytes_total", path="a") == 0
    link.rx.filter(None)
    daemon.wait_state("a", "warm")


@pytest.mark.parametrize("transport", ["tcp", "udp", also_ofi()])
@pytest.mark.parametrize("ends", [{"rx_address": "10.77.0.2"}, {"rx_address": "fd77::2"},
                                  {"rx_device": "vb", "tx_address": "fd77::1"},
                                  {"rx_address": "fe80::2%vb", "tx_device": "va"}], ids=str)
def test_a_clean_link_loses_nothing_and_carries_what_was_counted(start, link, transport, ends):
    link.cut_datagrams_apart()
    daemon = start(link.section("a", transport, warm="no", **ends))
    cell = daemon.cell(rate="10Mbit", size=1000, streams=3, verify=True, duration="300ms")
    trial = cell["trials"][0]
    assert value(cell, "loss_ratio") == 0 and trial["corrupt_messages"] == 0
    assert trial["received_bytes"] == trial["sent_bytes"] > 0

    carried = link.received_bytes()
    received = over_all_tries(trial, "received_bytes")
    assert received < carried < 1.2 * received + 5000
    assert (daemon.path("a")["tx"]["device"], daemon.path("a")["rx"]["device"]) == ("va", "vb")


def test_duplicates_are_no_throughput(udp, link):
    link.tx.run("nft", "-f", "-", input=f"""table ip t {{ chain c {{
        type filter hook postrouting priority 0
        {DATA} mark 0 numgen inc mod 10 0 mark set 1 counter dup to 10.77.0.2 device va
    }}; }}""")
    trial = udp(warm="no").cell(path="a", rate="1Mbit", batch=1, duration="500ms")["trials"][0]
    assert over_all_tries(trial, "duplicate_messages") == link.tx.filtered_packets() > 0
    assert trial["received_bytes"] == trial["sent_bytes"]


def test_verify_finds_what_the_firewall_damaged(udp, link):
    daemon = udp(warm="no")
    link.rx.filter(f"{DATA} numgen inc mod 20 0 counter @th,4000,32 set 0xffffffff")
    cell = daemon.cell(path="a", rate="10Mbit", verify=True)
    assert over_all_tries(cell["trials"][0], "corrupt_messages") == link.rx.filtered_packets() > 0
    assert cell["status"] == "invalid" and "corrupt" in cell["flags"]
    assert daemon.cli("sweep", "--path=a", "--verify", "--rate=10M", "--duration=100ms",
                      "--repeats=1", check=False).returncode == 1


@pytest.mark.parametrize("transport", ["tcp", "udp"])
@pytest.mark.parametrize("family, address", [("ip", "10.77.0.2"), ("ip6", "fd77::2")])
def test_messages_and_echoes_travel_in_their_class(start, link, transport, family, address):
    for side in (link.tx, link.rx):
        side.filter(f"meta l4proto {transport} {family} dscp != 46 drop")
    daemon = start(link.section("a", transport, rx_address=address, dscp=46))
    assert daemon.wait_metric("path_rtt_seconds_count", 2)("path_up") == 1


@pytest.mark.quiet
def test_round_trips_see_a_queue(start, link):
    """A full queue of 64 KiB behind 10 Mbit/s holds each packet for 52 ms."""
    link.tx.run(*"tc qdisc replace dev va root tbf rate 10mbit burst 4k limit 64k".split())
    daemon = start(link.section("a", "udp", warm="no"))
    cell = daemon.cell(rate="20Mbit", batch=1, poll="spin", warmup="300ms", duration="500ms")
    assert 0.04 < value(cell, "rtt_p50_seconds") < 0.1
    assert value(cell, "loss_ratio") > 0.2


def test_datagrams_above_the_mtu_go_without_segmentation(start, link):
    daemon = start(link.section("a", "udp", warm="no"))
    cell = daemon.cell(size=4000, rate="20Mbit", verify=True)
    assert value(cell, "loss_ratio") == 0 and cell["trials"][0]["received_messages"] > 10


def test_a_rate_that_was_not_reached_is_flagged(start, link):
    link.tx.run(*"tc qdisc replace dev va root tbf rate 20mbit burst 64k latency 20ms".split())
    daemon = start(link.section("a", "tcp", warm="no"))
    cell = daemon.cell(rate="1Gbit", size=1000, warmup="200ms")
    assert "missed_rate" in cell["flags"] and cell["status"] == "suspect"
    assert cell["trials"][0]["received_bytes"] == cell["trials"][0]["sent_bytes"]


def test_an_mtu_mismatch_is_named(start, link):
    link.tx.ip("link set va mtu 9000")
    link.rx.ip("link set vb mtu 9000")
    link.tx.run("ethtool", "-K", "va", "tso", "off", "gso", "off")
    link.rx.filter("meta length > 1500 drop")
    daemon = start(link.section("tcp", "tcp") + link.section("udp", "udp", size=8000), ready=False)
    for name in ("tcp", "udp"):
        assert "MTU" in daemon.wait_state(name, "stalled")["error"]


def test_paths_recover_from_a_link_that_went_down(start, link):
    daemon = start(link.section("tcp", "tcp") + link.section("udp", "udp"))
    link.tx.ip("link set va down")
    for name in ("tcp", "udp"):
        daemon.wait_state(name, "stalled", "failed")
    daemon.metrics()
    link.tx.ip("link set va up")
    daemon.wait_ready()
    assert daemon.metrics()("path_restarts_total", path="udp") >= 1


def test_a_path_follows_a_namespace_that_is_made_anew(start, link):
    daemon = start(link.section("a", "tcp"))
    for side in (link.tx, link.rx):
        side.__exit__()
        side.__enter__()
    # The log keeps the first cause. A later try finds the new namespaces, and no link in them.
    failure = wait_for(lambda: re.search("path a: failed: .*", daemon.log()), "the failure")
    assert "was deleted or replaced" in failure[0]
    Link(link.tx, link.rx)
    daemon.wait_ready()
    wait_for(lambda: link.received_bytes() > 1e5, "traffic on the new link")


def test_retransmits_are_counted_and_tcp_loses_nothing(start, link):
    """The firewall takes each burst for one packet, and so sees about 100 a second."""
    link.rx.filter("tcp dport 7700 meta length > 500 numgen inc mod 20 0 counter drop")
    daemon = start(link.section("a", "tcp", warm="no", rx_port=7700))
    trial = daemon.cell(size=1000, rate="5Mbit", duration="2s", verify=True)["trials"][0]
    assert over_all_tries(trial, "retransmits") >= link.rx.filtered_packets() - 2 > 0
    assert trial["received_messages"] == trial["sent_messages"] and trial["corrupt_messages"] == 0


def test_a_shaper_is_not_taken_for_a_window(start, link):
    daemon = start(link.section("a", "tcp", warm="no"))
    link.shape("100mbit")
    assert daemon.cell(duration="300ms", warmup="200ms")["limited_by"] != "window"


def test_a_fast_udp_stream_can_have_a_completion_delay_outstanding(start, link):
    """What a shaper holds is still the socket's, like what a NIC has yet to report as sent."""
    def backlog():
        return json.loads(link.tx.run("tc", "-s", "-j", "qdisc", "show", "dev", "va")
                          .stdout)[0]["backlog"]
    link.shape("20mbit")
    daemon = start(link.section("a", "udp", warm="no"))
    daemon.submit(rate="50Gbit", poll="sleep", duration="1min", repeats=1)
    wait_for(lambda: backlog() > 50e9 / 8 * 256e-6, "256 us of traffic")
