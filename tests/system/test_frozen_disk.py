"""The state directory on a filesystem that takes no writes, and does not refuse them either."""
import signal

import pytest

from harness import outputs
from harness.daemon import IDLE, section
from harness.disk import Disk
from harness.support import wait_for

WARM = IDLE + section("warm", "udp")
BRIEF = {"path": "idle", "rate": "10M", "duration": "50ms", "warmup": 0, "repeats": 2}
CAUSE = "the disk does not answer"


@pytest.fixture
def disk(tmp_path, cleanup):
    return Disk(tmp_path, cleanup)


def test_a_frozen_disk_stops_only_the_store_and_loses_nothing(start, disk):
    daemon = start(WARM, state=disk.folder)
    old = daemon.store_output(outputs.osu_bw(), name="n")
    with disk.frozen():
        ids = [daemon.submit(**BRIEF) for _ in range(2)]
        assert daemon.metrics()("store_up") == 0 and CAUSE in daemon.status()["store"]["error"]
        wait_for(lambda: daemon.get(f"/api/v1/sweeps/{ids[0]}")["progress"]["done"] == 2, "trials")
        daemon.wait_state("warm", "warm")
        received = daemon.metrics()("path_received_bytes_total", path="warm")
        daemon.wait_metric("path_received_bytes_total", received + 1, path="warm")
        waiting = daemon.get(f"/api/v1/sweeps/{ids[0]}")
        assert waiting["state"] == "running" and CAUSE in waiting["store_error"]
        assert ids[0] in daemon.request(
            "GET", f"/api/v1/sweeps/{ids[0]}?format=markdown").body.decode()
        assert [each["id"] for each in daemon.listed()] == ids[::-1]
        for method, route, body in [
                ("GET", f"sweeps/{old['id']}", None), ("GET", "history", None),
                ("GET", "regressions", None), ("GET", "baselines", None),
                ("PUT", f"baselines/{old['id']}", None), ("POST", "imports", outputs.osu_bw()),
                ("POST", "sweeps", {**BRIEF, "baseline": old["id"]})]:
            reply = daemon.request(method, f"/api/v1/{route}", body)
            assert reply.status == 503 and CAUSE in reply.json()["error"]["message"], route
        checked = daemon.cli("check", check=False)
        assert checked.returncode == 1 and CAUSE in checked.stdout
    results = [daemon.result(each) for each in ids]
    assert [(each["state"], each.get("store_error")) for each in results] == [("done", None)] * 2
    assert results[0]["cells"][0]["trials"] == waiting["cells"][0]["trials"]
    assert daemon.metrics()("store_up") == 1
    daemon.stop(signal.SIGKILL)
    daemon = start(WARM, state=disk.folder)
    assert [daemon.result(each["id"]) for each in daemon.listed()] == [*results[::-1], old]


def test_a_write_that_was_answered_with_503_does_not_happen_after_the_thaw(start, disk):
    daemon = start(IDLE, state=disk.folder)
    sweep = daemon.store_output(outputs.osu_bw())
    with disk.frozen():
        assert daemon.request("PUT", f"/api/v1/baselines/{sweep['id']}").status == 503
    daemon.wait_metric("store_up", 1)
    assert daemon.result(sweep["id"]) == sweep


def test_a_daemon_starts_on_a_frozen_disk(start, disk):
    first = start(WARM, state=disk.folder)
    sweep = first.store_output(outputs.osu_bw())
    first.stop()
    with disk.frozen():
        daemon = start(WARM, state=disk.folder)
        assert CAUSE in daemon.status()["store"]["error"]
    daemon.wait_metric("store_up", 1)
    assert daemon.result(sweep["id"]) == sweep
