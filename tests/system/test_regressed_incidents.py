"""A path with standing regressions has one incident, which is true whenever it is read."""
import signal
import sqlite3
from contextlib import closing

from harness import outputs
from harness.daemon import IDLE, section
from harness.disk import Disk
from harness.support import wait_for

SLOW = section("a", "udp", warm="no", tx_cpus="none", rx_cpus="none")
PACED = {"rate": "100M", "duration": "200ms", "name": "n"}


def standing(daemon):
    return [each for each in daemon.status().get("incidents", []) if each["kind"] == "regressed"]


def outcomes(daemon):
    return [each.get("outcome") for each in
            daemon.get("/api/v1/incidents?kind=regressed")["incidents"]]


def regress(daemon, name="n"):
    """Imports, of which the last is at half the rate."""
    return [daemon.store_output(outputs.osu_bw(slower), name=name, tolerance="5%")
            for slower in (1, 1, 1, 2)][-1]


def test_it_follows_sweeps_a_restart_and_a_reload(start):
    daemon = start(SLOW)
    daemon.undisturbed(**PACED, size="500,1000", min_throughput="1G")
    (first,), cells = standing(daemon), daemon.get("/api/v1/regressions")["regressions"]
    assert (first["path"], first["value"]) == ("a", 2)
    assert first["began"] == min(cell["since"] for cell in cells)
    assert "imported" not in first and first["cause"] in [
        f"{cell['cell']} has regressed: {cell['comparison']['summary']} (and 1 more)"
        for cell in cells]

    daemon.undisturbed(**PACED, size="500,1000", min_throughput="1G")
    daemon.stop(signal.SIGKILL)
    daemon = start(SLOW, state=daemon.state)
    assert [(each["id"], each["blame"]) for each in standing(daemon)] == [(first["id"], "host")]
    daemon.reload(IDLE)
    assert outcomes(daemon) == ["unwatched"]
    daemon.reload(SLOW)
    daemon.undisturbed(**PACED, size=500)
    assert [each["value"] for each in standing(daemon)] == [1]
    last = daemon.undisturbed(**PACED, size=1000)
    assert sorted(outcomes(daemon)) == ["recovered", "unwatched"]
    assert max(each["ended"] for each in daemon.get("/api/v1/incidents?kind=regressed")[
        "incidents"]) >= last["finished"]


def test_an_import_s_is_marked_and_ends_with_a_pin_or_its_expiry(start):
    daemon = start(IDLE)
    slow = regress(daemon)
    (incident,) = standing(daemon)
    assert (incident["imported"], incident["blame"]) == (True, "unknown")
    assert incident["value"] == len(daemon.get("/api/v1/regressions")["regressions"])
    daemon.call("PUT", f"/api/v1/baselines/{slow['id']}")
    assert outcomes(daemon) == ["recovered"]

    regress(daemon, "other")
    assert [each["path"] for each in standing(daemon)] == ["other"]
    daemon.reload("[daemon]\nretention = 1s\n" + IDLE)
    wait_for(lambda: not standing(daemon), "the expiry")
    assert "regressed, unwatched" in daemon.log()


def test_regressions_stay_in_view_while_the_store_is_locked_or_frozen(start, tmp_path, cleanup):
    def stays_in_view(cause):
        daemon.reload(IDLE)
        wait_for(lambda: cause in daemon.status()["store"].get("error", ""), cause)
        answer = daemon.get("/api/v1/regressions")
        assert answer["regressions"] == listed
        assert [each["id"] for each in standing(daemon)] == [incident["id"]]
        return answer.get("store_error", "")
    disk = Disk(tmp_path, cleanup)
    daemon = start(IDLE, state=disk.folder)
    regress(daemon)
    listed, (incident,) = daemon.get("/api/v1/regressions")["regressions"], standing(daemon)
    with closing(sqlite3.connect(disk.folder / "warmwire.db", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert not stays_in_view("has locked it")
    with disk.frozen():
        assert "does not answer" in stays_in_view("does not answer")
