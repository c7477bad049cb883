"""The cause that is given for a stall is that stall's."""
import pytest

from harness.support import wait_for

DROP = "meta l4proto udp drop"
REJECT = "meta l4proto udp counter reject"


def wait_messages(daemon, count):
    received = daemon.path("a")["received_messages"]
    wait_for(lambda: daemon.path("a")["received_messages"] > received + count, "traffic")


def test_datagrams_that_were_fragmented_are_not_too_long(start, link):
    daemon = start(link.section("a", "udp", size=4000, rate="100M", tx_cpus="none", rx_cpus="none"))
    link.rx.filter(DROP)
    assert daemon.wait_state("a", "stalled")["error"] == "nothing arrived for 3.00 s"
    assert "too long" not in str(daemon.cell(rate="100M")["notes"])


@pytest.mark.parametrize("end, rule, hook, cause", [
    ("rx", REJECT, "input", "the network answers: Connection refused"),
    ("tx", "meta l4proto udp counter drop", "output", "the sender's firewall drops the datagrams")])
def test_a_refusal_explains_a_stall_only_while_it_lasts(start, link, end, rule, hook, cause):
    daemon = start(link.section("a", "udp", size=500, rate="400k"))
    place = getattr(link, end)
    place.filter(rule, hook)
    wait_for(place.filtered_packets, "a refusal")
    place.filter(None)
    wait_messages(daemon, 150)
    link.rx.filter(DROP)
    assert daemon.wait_state("a", "stalled")["error"] == "nothing arrived for 3.00 s"

    place.filter(rule, hook)
    wait_for(lambda: daemon.path("a")["error"].endswith(cause), cause)
