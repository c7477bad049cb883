"""[sweep NAME]."""
import time
from datetime import datetime, timedelta, timezone

import pytest

from harness.daemon import IDLE, schedule
from harness.incidents import seconds
from harness.support import BUILD, run, wait_for


def plan_of(daemon):
    (plan,) = daemon.status()["schedules"]
    return plan


def test_a_schedule_runs_again_and_again_and_has_metrics(start):
    daemon = start(schedule("often", every="1s", size="100, 1K", labels="rack=4, why = a b") + IDLE)
    done = wait_for(lambda: [sweep for sweep in daemon.listed() if sweep["state"] == "done"][2:],
                    "three sweeps")
    assert (done[0]["name"], done[0]["labels"]) == ("often", {"rack": "4", "why": "a b"})
    metrics = daemon.metrics()
    assert metrics("sweep_period_seconds", sweep="often") == 1
    assert metrics("sweep_last_run_timestamp_seconds", sweep="often", path="idle", peer="",
                   cell="size=1K rate=10Mbit") == pytest.approx(time.time(), abs=60)


def test_turns_never_pile_up(start):
    daemon = start(IDLE + schedule("slow", every="1s", duration="1h"))
    wait_for(lambda: plan_of(daemon)["skipped"] >= 2, "two skipped turns")
    (sweep,) = daemon.listed()
    daemon.cli("cancel", sweep["id"])
    wait_for(lambda: len(daemon.listed()) == 2, "the next turn")


def test_more_schedules_than_the_queue_holds_all_get_their_turn(start):
    names = {f"s{number}" for number in range(100)}
    daemon = start(IDLE + "".join(schedule(name, every="1s", duration="1h") for name in names))
    wait_for(lambda: len(daemon.listed()) > 30, "a queue")
    daemon.submit(rate="1M", duration="10ms", repeats=1)

    def end_those_queued():
        for sweep in daemon.listed():
            names.discard(sweep.get("name"))
            if sweep["state"] in ("queued", "running"):
                daemon.request("DELETE", f"/api/v1/sweeps/{sweep['id']}")
        return not names
    wait_for(end_those_queued, "every schedule's turn", pause=1)
    assert "cannot run" not in daemon.log()


def test_a_daily_sweep_runs_at_local_time_and_is_remembered(start):
    prefix, zone = ["env", "TZ=XYZ-5:30"], timezone(timedelta(hours=5.5))
    daemon = start(IDLE, prefix=prefix)

    def reload_in_time():
        moment = (datetime.now(zone) + timedelta(seconds=2)).replace(microsecond=0)
        daemon.reload(IDLE + schedule("nightly", at=f"{moment:%H:%M:%S}"))
        return moment if datetime.now(zone) < moment else None
    moment = wait_for(reload_in_time, "a reload before its moment")
    wait_for(lambda: [sweep for sweep in daemon.listed() if sweep["state"] == "done"], "the sweep")
    before = plan_of(daemon)
    assert seconds(before["last"]) >= moment.timestamp()
    assert seconds(before["next"]) == (moment + timedelta(days=1)).timestamp()
    daemon.stop()
    again = start(daemon.config_file.read_text(), prefix=prefix, state=daemon.state)
    assert plan_of(again) == before and len(again.listed()) == 1
    assert "nightly" in again.cli("status").stdout


def test_a_configured_sweep_runs_on_request_with_changes(start):
    daemon = start(IDLE + schedule("manual", size="100, 200"))
    assert "next" not in plan_of(daemon)
    sweep = daemon.sweep(run="Manual", repeats=2)
    assert sweep["name"] == "manual" and sweep["progress"]["total"] == 4
    refusal = daemon.request("POST", "/api/v1/sweeps", {"run": "manuel"}).json()["error"]
    assert refusal["field"] == "run" and "'manual'" in refusal["message"]


def test_a_schedule_is_judged_by_the_sweep_that_it_names(start):
    daemon = start(IDLE)
    baseline = daemon.sweep(rate="10M")["id"]
    daemon.reload(IDLE + schedule("known", every="1s", baseline=baseline)
                  + schedule("unknown", every="1s", baseline="none-such"))
    wait_for(lambda: [each for each in daemon.listed("&name=known") if each["state"] == "done"],
             "a sweep")
    wait_for(lambda: "[sweep unknown] cannot run: baseline: there is no sweep" in daemon.log(),
             "a refusal")
    assert not daemon.listed("&name=unknown")


@pytest.mark.parametrize("lines, expected", [
    ("evry = 10m", ":2: evry: unknown key; the nearest is 'every'"),
    ("every = 10m\nat = 02:00", ":3: at: a sweep takes every or at, not both"),
    ("at = 25:00", ":2: at: '25:00' is not a time of day"),
    ("at = 2pm", "not a time of day"),
    ("every = 0", ":2: every:"),
    ("every = 1h\npath = idel", ":3: path: 'idel' matches no path; the nearest is 'idle'"),
    ("every = 1h\nsize = 4M", ":3: no cell is possible: size:"),
    ("labels = rack", "'rack' is not NAME=VALUE"),
    ("name = other", "the section's heading names the sweep"),
    ("tolerance = 5", "such as 5% or 0.05"),
    ("[sweep S]", "already on line 1"),
    ("[daemon]\nretention = 90", "needs a unit, such as 90d"),
])
def test_a_wrong_section_is_refused_with_its_line(tmp_path, lines, expected):
    (tmp_path / "conf").write_text(f"[sweep s]\n{lines}\n{IDLE}")
    result = run(BUILD / "warmwired", "--check", "--config", tmp_path / "conf", check=False)
    assert result.returncode == 2 and expected in result.stderr, result.stderr
