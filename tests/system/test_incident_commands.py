"""What status, check, incidents and regressions, and the metrics, tell of faults that were made."""
import json
import os
import re
import signal
import time
from datetime import datetime

import pytest

from harness import outputs
from harness.daemon import IDLE, section
from harness.support import wait_for

pytestmark = pytest.mark.punctual

MOMENT = r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) UTC \(\d+ s ago\)"


def listed(daemon, *words):
    return json.loads(daemon.cli("incidents", "--json", *words, check=False).stdout)["incidents"]


def wait_open(daemon, kind):
    return wait_for(lambda: listed(daemon, "--open", "--kind", kind), kind, pause=0.2)[0]


def test_a_loss_is_told_alike_everywhere_and_leaves_a_trace(start, link):
    link.cut_datagrams_apart()
    daemon = start(link.section("a", "udp", tx_cpus="none", rx_cpus="none"))
    assert daemon.metrics()("incidents_total", kind="loss") == 0
    assert daemon.cli("incidents", "--kind", "loss").stdout == "No incident was found since 24h.\n"
    link.rx.filter("meta l4proto udp numgen inc mod 50 == 0 drop", hook="prerouting")
    began = time.time()
    loss = wait_open(daemon, "loss")

    told = rf"a: loss since {MOMENT}: [\d.]+% of messages lost; blame: unknown"
    status, check = daemon.cli("status").stdout, daemon.cli("check", check=False)
    since = re.search(f"(?m)^OPEN {told}$", status.partition("\nPATH")[0])[1]
    assert datetime.fromisoformat(f"{since}+00:00").timestamp() == pytest.approx(began, abs=4)
    assert "LOSS (1 MIN)" in status and 0 < float(re.search(r"(?m)^a .* ([\d.]+)% ", status)[1]) < 3
    assert check.returncode == 1
    assert re.search(f"WARMWIRE WARNING: {told}", check.stdout)[1] == since
    table, one = (daemon.cli("incidents", *words, check=False) for words in ([], [loss["id"]]))
    assert (table.returncode, one.returncode) == (1, 1)
    assert re.search(rf"{loss['id']} +{since} .* OPEN +a +loss +unknown +[\d.]+% of", table.stdout)
    assert re.search(rf"(?m)^Began +{since} UTC", one.stdout)
    metrics = daemon.metrics()
    assert metrics.find("incident_open", kind="loss") == [
        ({"kind": "loss", "path": "a", "peer": "", "device": "va", "netns": link.tx.name}, 1)]
    assert metrics("incident_value", kind="loss") == pytest.approx(0.02, rel=0.4)
    assert metrics("incident_began_timestamp_seconds", kind="loss") == pytest.approx(began, abs=4)
    assert metrics("incident_blame", kind="loss", blame="unknown") == 1
    refusal = daemon.cli("incidents", "--accept", loss["id"], check=False)
    assert refusal.returncode == 2 and "usual level" in refusal.stderr

    # The one fault gives way to another, which is accepted.
    link.rx.filter("meta l4proto udp ip dscp set 8", hook="prerouting")
    ended = time.time()
    remarked = wait_open(daemon, "remarked")
    assert "is now the usual one" in daemon.cli("incidents", "--accept", remarked["id"]).stdout
    assert not daemon.metrics().find("incident_value", kind="remarked")
    wait_for(lambda: not daemon.metrics()("incident_open", kind="loss"), "the end", pause=0.2)
    metrics = daemon.metrics()
    assert metrics("incidents_total", kind="loss") == 1
    assert metrics("incident_duration_seconds", kind="loss") == pytest.approx(ended - began, abs=4)
    assert re.search(rf"(?m)^ENDED a: loss until {MOMENT}: [\d.]+% of", daemon.cli("status").stdout)
    assert re.search(" accepted +a +remarked ", daemon.cli("incidents", "--kind=remarked").stdout)


def test_a_worker_that_is_killed_twice_is_one_series_without_the_gap(start):
    daemon = start(section("a", "tcp"))
    for episodes in (1, 2):
        os.kill(daemon.wait_state("a", "warm")["rx"]["pid"], signal.SIGKILL)
        wait_for(lambda: [each for each in listed(daemon, "--kind", "down")
                          if each["ended"] and each["episodes"] == episodes], "the episode")
        daemon.wait_metric("path_received_messages_total",
                           daemon.metrics()("path_received_messages_total") + 20)
    (down,), metrics = listed(daemon, "--kind", "down"), daemon.metrics()
    assert not metrics.find("incident_open", kind="down")
    assert metrics("incidents_total", kind="down") == 1
    assert metrics("incident_duration_seconds", kind="down") == pytest.approx(down["value"])
    assert "in 2 episodes" in daemon.cli("status").stdout


def test_the_list_follows_all_pages_puts_open_ones_first_and_shows_events(start):
    def broken(names):
        return "".join(section(name, "tcp", tx_cpus=1023) for name in names)
    many = [f"p{number}" for number in range(120)]
    daemon = start(broken(["first"]), ready=False)
    wait_open(daemon, "down")
    daemon.reload(broken(["first", *many]))
    wait_for(lambda: len(listed(daemon, "--open")) == 121, "all to be down")
    daemon.reload(broken(["first"]))
    wait_for(lambda: len(listed(daemon, "--open")) == 1, "those that are gone to end")
    daemon.pause(holder="job 7")
    table, events = daemon.cli("incidents", "--events", check=False).stdout.split("\n\n")
    rows = [re.split(" {2,}", line) for line in table.splitlines()[1:]]
    assert rows[0][3:5] == ["OPEN", "first"]
    assert sorted(row[4] for row in rows[1:] if row[3] == "unwatched") == sorted(many)
    assert re.search("so far .*job 7", events)
    assert [each["path"] for each in listed(daemon, "--path", "p7")] == ["p7"]
    assert daemon.cli("incidents", "--path", "p7&open=yes").stdout.startswith("No incident")
    assert not listed(daemon, "--until", "1h")


def test_bad_input_and_a_failed_store_are_named(start, tmp_path):
    (tmp_path / "file").touch()
    daemon = start(IDLE, state=tmp_path / "file/state")
    for words, cause in ((["--since", "soon"], "since"), (["--kind", "los"], "'loss'"),
                         (["a", "b"], "either"), (["a", "--open"], "either"), ([""], "either"),
                         (["--accept", "a", "b"], "either"),
                         (["--accept", "a"], "no open incident")):
        refusal = daemon.cli("incidents", *words, check=False)
        assert refusal.returncode == 2 and cause in refusal.stderr, words
    assert "older incidents may be missing" in daemon.cli("incidents").stderr


def test_regressions_are_listed(start):
    daemon = start(IDLE)
    assert daemon.cli("regressions").stdout == "No cell is regressed.\n"
    assert "there is no incident" in daemon.cli("incidents", "a", check=False).stderr
    for slower in (1, 1, 1, 1.2):
        last = daemon.store_output(outputs.nccl_runs(3, slower), name="nightly")
    table, raw = (daemon.cli("regressions", *words, check=False) for words in ([], ["--json"]))
    assert (table.returncode, raw.returncode) == (1, 1)
    assert json.loads(raw.stdout) == daemon.get("/api/v1/regressions")
    rows = re.findall(rf"(?m)^nightly .* {MOMENT} +nightly +{last['id']} +\w", table.stdout)
    assert len(rows) == 6
