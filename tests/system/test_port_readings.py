"""What reading a port asks of its driver, as a stand-in NIC counts it."""
from collections import Counter

import pytest

from harness.daemon import section
from harness.nic import Nics
from harness.support import wait_for


@pytest.fixture
def nics(namespace, tmp_path):
    return Nics(tmp_path, namespace())


def config(nics):
    return nics.config().replace("250ms", "100ms")


def wait_readings(port, count):
    enough = len(port.requests("statistics")) + count
    wait_for(lambda: len(port.requests("statistics")) >= enough, f"{count} readings")


def test_facts_are_asked_for_rarely_and_ports_in_turn(start, nics):
    ports = [nics.add(f"eth{n}") for n in range(4)]
    for port in ports:
        port.module()
        port.delay(0.002)
    daemon = nics.start(start, config(nics))
    port = ports[0]
    wait_readings(port, 20)
    asked = Counter(request.what for request in port.requests())
    assert max(asked["driver"], asked["names"]) <= asked["statistics"] // 10 + 2
    # FEC has counters of its own. The other four queries have none that the driver's lack.
    assert asked["netlink"] <= 8 * asked["driver"] and asked["fec"] >= asked["statistics"] - 1

    wait_for(lambda: port.module_readings() >= 2, "a second reading of the module")
    assert [request.length for request in port.requests("module")][:4] == [128, 128, 128, 36]

    def in_turn():
        """A busy host may stretch one port's turn until the next begins, but not in each round."""
        rounds = zip(*(each.requests("statistics") for each in ports))
        return any(all(one.ended + 0.002 <= then.began for one, then in zip(turns, turns[1:]))
                   for turns in rounds)
    wait_for(in_turn, "a round in which the ports were read in turn")

    port.module(serial="S2")
    port.facts(carrier_changes=2, speed=100000)
    with nics.home.entered():
        metrics = daemon.wait_metric("port_info", 1, device="eth0", module_serial="S2")
    assert metrics("port_speed_bytes_per_second", device="eth0") == 100e9 / 8


def test_a_trial_is_spared_and_the_ports_values_stand_meanwhile(start, nics):
    other = nics.add("eth0")
    other.module()
    daemon = nics.start(start, nics.config().replace("250ms", "1s") + section("a", "udp",
                                                                              warm="no"))
    with nics.home.entered():
        wait_for(other.module_readings, "the module")
        daemon.submit(path="a", rate="1M", size=100, duration="1h", repeats=1)
        metrics = wait_for(lambda: (now := daemon.metrics())(
            "sample_age_seconds", source="port:eth0") > 3.5 and now, "a reading to be left out")
        assert metrics("port_up", device="eth0") == 1

        modules = other.module_readings()
        other.facts(carrier=0, carrier_changes=1)
        wait_for(lambda: daemon.metrics()("port_up", device="eth0") == 0, "the loss of the link")
        assert other.module_readings() == modules
