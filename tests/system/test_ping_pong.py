"""With ping_pong, each message waits for the echo of the last."""
import re

import pytest

from harness.client import over_all_tries, value
from harness.daemon import section
from harness.libfabric import also_ofi
from harness.support import wait_for


@pytest.mark.parametrize("transport, size, poll", [
    ("udp", 64, "sleep"), ("udp", 64, "spin"), ("tcp", 64, "sleep"), ("tcp", "2M", "sleep"),
    also_ofi(64, "sleep")])
def test_no_more_messages_go_than_round_trips_allow(start, link, transport, size, poll):
    daemon = start(link.section("a", transport, warm="no"))

    def timed():
        cell = daemon.cell(ping_pong=True, size=size, poll=poll, verify=True, duration="300ms")
        return "rtt_min_seconds" in cell["measures"] and "stalled" not in cell["flags"] and cell
    cell = wait_for(timed, "a trial in which the host let an echo come back")
    (trial,) = cell["trials"]
    assert trial["received_messages"] == trial["sent_messages"] > 0
    assert trial["corrupt_messages"] == 0
    assert value(cell, "messages_per_second") < 1.1 / value(cell, "rtt_min_seconds") + 10
    assert cell["settings"]["ping_pong"]
    assert trial["limited_by"] == "window" or size == "2M"


def test_a_lost_message_is_counted_and_the_next_follows(start, link):
    link.rx.filter("udp dport 7700 numgen inc mod 10 5 counter drop")
    daemon = start(link.section("a", "udp", warm="no", rx_port=7700))
    trials = []

    def total(count):
        return sum(over_all_tries(trial, count) for trial in trials)

    def went_on_after_a_loss():
        trials.extend(daemon.cell(ping_pong=True, poll="sleep", duration="300ms")["trials"])
        return trials[-1]["lost_messages"] > 1
    wait_for(went_on_after_a_loss, "a trial in which the host let 20 messages go")
    assert total("lost_messages") == link.rx.filtered_packets()
    assert total("received_messages") >= 5 * total("lost_messages")


def test_a_search_is_refused(start):
    daemon = start(section("a", "udp", warm="no"))
    reply = daemon.request("POST", "/api/v1/sweeps", {"ping_pong": True, "search": "lossfree"})
    assert reply.status == 400 and b"with ping_pong no rate can overload" in reply.body


@pytest.mark.parametrize("transport", ["udp", "tcp"])
def test_flows_take_turns_a_message_at_a_time(start, link, transport):
    link.rx.run("nft", "-f", "-", input="""table inet t {
        set ports { type inet_service; flags dynamic; counter; }
        chain c {
            type filter hook input priority 0
            th dport 7700 meta length > 300 add @ports { th sport }
        }
    }""")
    daemon = start(link.section("a", transport, warm="no", rx_port=7700))
    daemon.cell(ping_pong=True, size=300, flows=64, duration="1s", poll="sleep")
    listing = link.rx.run("nft", "list", "ruleset").stdout
    packets = [int(count) for count in re.findall(r"counter packets (\d+)", listing)]
    assert len(packets) == 64
    # A few are sent again, by TCP or by a second try.
    assert max(packets) - min(packets) < 10


def test_dead_flows_lose_their_share_and_hold_the_stream_up(start, link):
    link.rx.filter("udp dport 7700 udp sport & 1 == 0 counter drop")
    daemon = start(link.section("a", "udp", warm="no", rx_port=7700))
    trials = daemon.cell(ping_pong=True, flows=64, duration="1s", poll="sleep")["trials"]
    assert sum(over_all_tries(trial, "lost_messages") for trial in trials) == (
        link.rx.filtered_packets())
    (trial,) = trials
    assert trial["sent_messages"] / 4 < trial["lost_messages"] < trial["sent_messages"]


def test_without_any_echo_it_is_stalled(start, link):
    link.tx.filter("udp sport 7700 counter drop")
    daemon = start(link.section("a", "udp", warm="no", rx_port=7700))
    cell = daemon.cell(ping_pong=True, poll="sleep", duration="1s")
    (trial,) = cell["trials"]
    assert cell["causes"]["stalled"] == ["No echo came back."]
    assert trial["sent_messages"] - 1 <= trial["unanswered_echoes"] <= trial["sent_messages"]


def test_echoes_that_stop_are_noted_and_start_no_flood(start, link):
    link.tx.filter("udp sport 7700 numgen inc mod 1000000 >= 20 drop")
    daemon = start(link.section("a", "udp", warm="no", rx_port=7700))
    cell = daemon.cell(ping_pong=True, flows=64, poll="sleep", warmup=0, duration="1s")
    (trial,) = cell["trials"]
    assert trial["sent_messages"] < 20 + 2 * trial["seconds"] / 0.01
    assert trial["unanswered_echoes"] >= trial["sent_messages"] - 21
    assert "echoes_lost" in cell["causes"] or "stalled" in cell["flags"]
