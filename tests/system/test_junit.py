"""--format junit, wherever a sweep is printed."""
import copy
import json
import os

import pytest

from harness import junit, outputs
from harness.daemon import Daemon, section
from harness.junit import AS_SHOWN, HOSTILE
from harness.support import BUILD, run

SHORT = ["--duration=100ms", "--warmup=10ms", "--repeats=1", "--rate=10M"]


def warmwire(*arguments, **options):
    return run(BUILD / "warmwire", "--url", "127.0.0.1:0", *arguments, "--format=junit",
               check=False, **options)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("junit")) as daemon:
        yield daemon, daemon.sweep(size="1K,2K", rate="10M", name=HOSTILE, labels={"a": HOSTILE})


def test_the_daemon_and_a_file_give_the_same_suite_in_which_text_stays_text(served):
    daemon, sweep = served
    reply = daemon.request("GET", f"/api/v1/sweeps/{sweep['id']}?format=junit")
    assert reply.headers["Content-Type"] == "application/xml; charset=utf-8"
    assert warmwire("show", "-", input=json.dumps(sweep)).stdout == reply.body.decode()
    (suite,) = junit.suites(reply.body)
    assert (suite.name, junit.properties(suite)["label.a"]) == (AS_SHOWN, AS_SHOWN)
    assert (suite.hostname, suite.timestamp) == (sweep["host"]["name"], sweep["started"][:19])
    assert junit.results(reply.body) == {(cell["path"], cell["cell"]): "skipped"
                                         for cell in sweep["cells"]}


def test_what_xml_cannot_hold_is_replaced_wherever_a_file_has_it(served, tmp_path):
    sweep, worst = copy.deepcopy(served[1]), f"{HOSTILE}\x01\x1b\x7f\x9b\ufffe"
    sweep.update(id=worst, name=worst, labels={worst: worst}, state="failed", error=worst)
    sweep["host"]["name"] = worst
    sweep["cells"][0].update(path=worst, cell=worst, error=worst, notes=[worst])
    (tmp_path / "sweep").write_text(json.dumps(sweep))
    (suite,) = junit.suites(warmwire("show", tmp_path / "sweep").stdout)
    first, *others, whole = suite
    assert len(others) == len(sweep["cells"]) - 1
    for text in (suite.name, suite.hostname, first.classname, first.name, first.system_out,
                 first.result[0].message, first.result[0].text, whole.result[0].message,
                 junit.properties(suite)["id"]):
        assert f"{AS_SHOWN}??????" in text

    named = tmp_path / os.fsdecode(b"\xff\xc0<\xed\xa0\x80.txt")
    named.write_text(outputs.osu_bw())
    (suite,) = junit.suites(warmwire("show", named).stdout)
    assert junit.properties(suite)["id"].endswith("/??<???.txt")


@pytest.mark.parametrize("cell, result", [
    ({"verdict": "ok"}, "passed"),
    ({"verdict": "improved"}, "passed"),
    ({"verdict": "regressed"}, "failure"),
    ({"verdict": "ok", "flags": ["not_crossed"]}, "failure"),
    ({"verdict": "ok", "flags": ["stalled"]}, "failure"),
    ({"verdict": "ok", "error": "a trial timed out"}, "error"),
    ({"verdict": "too_noisy"}, "skipped"),
    ({"verdict": "no_baseline"}, "skipped"),
    ({"verdict": "not_judged", "flags": ["contended"]}, "skipped"),
    ({"verdict": "of_a_later_release"}, "skipped"),
    ({"verdict": "not_judged", "comparison": {"measures": {"throughput_bps": {
        "verdict": "not_judged", "under_minimum": True}}}}, "error"),
])
def test_only_a_good_verdict_passes_and_the_exit_status_agrees(served, cell, result):
    sweep = {**served[1], "cells": [{**served[1]["cells"][0], "flags": [], **cell}]}
    shown = warmwire("show", "-", input=json.dumps(sweep))
    assert list(junit.results(shown.stdout).values()) == [result]
    assert shown.returncode == (result in ("failure", "error"))


def test_a_path_that_fails_and_a_sweep_that_is_cut_short_are_errors(start):
    daemon = start(section("gone", "tcp", warm="no", tx_netns="wwtest-none",
                           rx_netns="wwtest-none")
                   + section("loop", "udp", warm="no"))
    swept = daemon.cli("sweep", "--path=gone", *SHORT, "--format=junit", check=False)
    (suite,) = junit.suites(swept.stdout)
    assert swept.returncode == 1 and suite.errors == suite.tests
    assert "wwtest-none" in next(iter(suite)).result[0].message

    route = f"/api/v1/sweeps/{daemon.submit(path='loop', rate='1k', duration='1h', repeats=1)}"
    assert junit.results(daemon.request("GET", f"{route}?format=junit").body)[
        "sweep", "finished"] == "error"


def test_shards_are_merged_and_several_sweeps_make_one_document(served, tmp_path):
    daemon, sweep = served
    files = [tmp_path / "1.json", tmp_path / "2.json"]
    for number, file in enumerate(files, 1):
        file.write_text(json.dumps(daemon.sweep(size="1K,2K", rate="10M", shard=f"{number}/2")))
    assert junit.results(warmwire("merge", *files).stdout).keys() == {
        (cell["path"], cell["cell"]) for cell in sweep["cells"]}
    assert junit.results(warmwire("merge", files[0]).stdout)["sweep", "finished"] == "error"
    assert [suite.tests for suite in junit.suites(warmwire("show", *files).stdout)] == [2, 2]


def test_imports_and_comparisons_fail_the_cells_that_regressed(served, tmp_path):
    for name, slower in ("old", 1), ("new", 1.5):
        (tmp_path / name).write_text(outputs.osu_bw(slower))
    imported = served[0].cli("import", "--format=junit", "--", "cat", tmp_path / "old").stdout
    assert list(junit.results(imported).values()) == ["skipped"] * 3
    for other, status, result in ("old", 0, "passed"), ("new", 1, "failure"):
        compared = warmwire("compare", tmp_path / "old", tmp_path / other, "--tolerance=10%")
        assert compared.returncode == status
        assert list(junit.results(compared.stdout).values()) == [result] * 3
    assert "-33.3%" in next(iter(junit.suites(compared.stdout)[0])).result[0].message
