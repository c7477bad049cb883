"""With ping_pong, each message waits for the echo of the last."""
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
