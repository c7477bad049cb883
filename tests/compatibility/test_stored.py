"""What users stored with a release opens whole, and its histories go on."""
import pytest

from compatibility.promise import (assert_none, changed_answers, config, differences, history_of,
                                   moment, releases)
from harness.client import value

pytestmark = pytest.mark.parametrize("release", releases(), ids=lambda release: release.name)


@pytest.fixture
def delay(release, tmp_path):
    """Copies the state directory. Is how much later its pause ends than it did."""
    return release.copy_state(tmp_path / "state")


@pytest.fixture
def daemon(start, tmp_path, delay):
    return start(config(), state=tmp_path / "state")


def regressed_paths(daemon):
    return {each["path"] for each in daemon.get("/api/v1/regressions")["regressions"]}


def test_the_store_and_the_exports_give_the_same_answers_also_after_a_restart(release, daemon,
                                                                              start):
    assert_none(changed_answers(daemon, release))
    daemon.stop()
    assert_none(changed_answers(start(config(), state=daemon.state), release))


def test_the_metrics_of_stored_sweeps_are_the_same(release, daemon):
    metrics = daemon.metrics()
    assert metrics("store_up") == 1
    assert_none(found for name, labels, number in release.read("stored.json")["metrics"]
                for found in differences(number, metrics(name, **labels), f"{name}{labels}"))


def test_the_pause_holds_and_the_schedule_knows_its_last_turn(release, daemon, delay):
    stored, status = release.read("stored.json"), daemon.status()
    (old,), (new,) = stored["pauses"], status["pauses"]
    assert moment(new["until"]) == moment(old.pop("until")) + delay
    assert_none(differences(old, new, "pause"))
    assert_none(differences(stored["schedules"], status["schedules"], "schedules"))
    assert not daemon.resume(holder=old["holder"])["paused"]


@pytest.mark.parametrize("tool", ["osu-alltoall", "nccl", "nvshmem", "perftest", "iperf3"])
def test_an_output_that_is_imported_again_joins_its_history(release, daemon, tool):
    old = daemon.result(release.read("stored.json")["ids"][tool])
    new = daemon.store_output(release.output(tool), name=tool)
    assert [cell["cell"] for cell in new["cells"]] == [cell["cell"] for cell in old["cells"]]
    for before, cell in zip(old["cells"], new["cells"]):
        assert value(cell, cell["measure"]) == value(before, before["measure"])
        assert cell["comparison"].get("basis") == ("pinned" if old["pinned"] else None)
        assert len(daemon.get(history_of(cell))["points"]) == 2


def test_a_stored_regression_stands_until_its_cell_recovers(release, daemon):
    assert daemon.store_output(release.output("osu-bw-slow"), name="osu-bw")["verdicts"] == {
        "regressed": 3}
    assert regressed_paths(daemon) == {"tcp", "osu-bw"}
    assert daemon.store_output(release.output("osu-bw"), name="osu-bw")["verdicts"] == {"ok": 3}
    assert regressed_paths(daemon) == {"tcp"}


def test_a_level_that_was_accepted_stays_the_baseline(release, daemon):
    again = daemon.store_output(release.output("osu-bw-slow"), name="accepted")
    assert again["verdicts"] == {"ok": 3} and "accepted" not in regressed_paths(daemon)


def test_a_new_sweep_is_judged_by_a_stored_pin(release, daemon):
    pinned = daemon.result(release.read("stored.json")["ids"]["pinned"])
    (cell,) = daemon.undisturbed(**pinned["request"], holder="maintenance")["cells"]
    assert cell["comparison"]["basis"] == "pinned"
    assert cell["comparison"]["measures"]["throughput_bps"]["baseline"] == pytest.approx(
        value(pinned["cells"][0], "throughput_bps"))


def test_a_new_sweep_is_judged_by_an_exported_file(release, daemon):
    exported = release.read("exports/shard-1.json")
    (old,) = exported["cells"]
    (cell,) = daemon.undisturbed(path="udp", size=old["settings"]["size"], rate="20M",
                                 duration="500ms", baseline=[exported],
                                 holder="maintenance")["cells"]
    assert cell["comparison"]["basis"] == "given"
    assert cell["comparison"]["measures"]["throughput_bps"]["baseline"] == pytest.approx(
        value(old, "throughput_bps"))
