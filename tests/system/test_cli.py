"""The command line."""
import json
import os
import re
import signal
import subprocess

import pytest

from harness.daemon import section
from harness.support import BUILD, PATIENCE, Process, run


def test_status_shows_paths_cores_and_trouble(start):
    daemon = start(section("good", "udp") + section("bad", "tcp", tx_cpus=1023), ready=False)
    daemon.wait_state("good", "warm")
    daemon.wait_state("bad", "failed")
    text = run(BUILD / "warmwire", "status", env={**os.environ, "WARMWIRE_URL": daemon.url}).stdout
    assert re.search(r"(?m)^good +udp +warm", text) and "bad: tx_cpus: CPU 1023" in text
    assert "USEFUL" in text
    assert json.loads(daemon.cli("status", "--json").stdout)["pid"] == daemon.pid
    assert daemon.cli("sweep", "--path", "bad", check=False).returncode == 1


def test_sweep_takes_settings_as_options(start):
    daemon = start()
    short = ["--duration=50ms", "--warmup", "0", "--repeats", "1"]
    # On a busy host, a thread may get no CPU for all of a shorter trial.
    text = daemon.cli("sweep", "--size", "1K,64K", "--rate", "100M", "--duration=400ms",
                      *short[1:]).stdout
    assert re.search(r"(?m)^loop-tcp +64K +100Mbit +[\d.]+ Mbit/s", text)
    assert "loop-udp size=64K rate=100Mbit: skipped" in text
    sweep = json.loads(daemon.cli("--json", "sweep", "--path", "loop-udp", "--verify", "--dscp",
                                  "1",
                                  "--dscp", "2", "--label", "a=b=c", *short).stdout)
    assert [(cell["settings"]["dscp"], cell["settings"]["verify"])
            for cell in sweep["cells"]] == [(1, True), (2, True)]
    assert sweep["labels"] == {"a": "b=c"}
    refusal = daemon.cli("sweep", "--size", "tiny", check=False)
    assert refusal.returncode == 2 and "size: 'tiny'" in refusal.stderr


def test_an_interrupt_cancels_the_sweep(start):
    daemon = start()
    with Process(BUILD / "warmwire", "--url", daemon.url, "sweep", "--rate=1M", "--duration=1h",
                 stdout=subprocess.PIPE, text=True) as command:
        daemon.wait_state("loop-tcp", "sweeping")
        command.send_signal(signal.SIGINT)
        assert "cancelled" in command.communicate(timeout=PATIENCE)[0]
        assert command.returncode == 1
    daemon.wait_state("loop-tcp", "warm")


@pytest.mark.parametrize("arguments, expected", [
    (["stauts"], "'status'"),
    (["sweep", "--sise", "1K"], "'size'"),
    (["sweep", "--size"], "needs a value"),
    (["sweep", "--size", "--json"], "--size needs a value"),
    (["sweep", "--siz", "1K"], "--siz: unknown option; the nearest is 'size'"),
    (["--size", "1K", "sweep"], "unknown option"),
    (["status", "--json=1"], "--json takes no value"),
    (["--", "status", "--json"], "unexpected '--json'"),
    (["status", "extra"], "unexpected"),
    (["--url", "127.0.0.1:0", "status"], "cannot reach"),
])
def test_usage_and_connection_errors_exit_with_2(arguments, expected):
    result = run(BUILD / "warmwire", *arguments, check=False)
    assert result.returncode == 2 and expected in result.stderr


def test_an_option_may_be_spelt_in_many_ways(start):
    daemon = start()
    for words, holder, keep_warm in (
            (["--holder=--a=b", "--keep_warm"], "--a=b", True),
            (["--KEEP-WARM", "--Holder", "-h"], "-h", True),
            (["-keep-warm", "no", "---holder", "a", "--holder=b", "--"], "b", False)):
        pause = json.loads(daemon.cli("-json", "pause", *words).stdout)["pauses"][-1]
        assert (pause["holder"], pause["keep_warm"]) == (holder, keep_warm)


def test_a_bad_command_line_is_no_fault_of_the_host():
    assert run(BUILD / "warmwire", "check", "--bogus", check=False).returncode == 3


@pytest.mark.parametrize("options, cause", [
    (["--gemm_dim", "64"], "need --gpu"), (["--gpu", "--config", "a"], "reads no --config"),
    (["--gpu", "--fft_len", "yes"], "'yes'")])
def test_the_doctor_ignores_no_option(options, cause):
    result = run(BUILD / "warmwire", "doctor", *options, check=False)
    assert result.returncode == 2 and cause in result.stderr


def test_an_export_in_utf_16_is_still_that_sweep(start, tmp_path):
    daemon = start()
    sweep = daemon.sweep(rate="1M")
    (tmp_path / "saved").write_text(json.dumps(sweep), encoding="utf-16")
    assert json.loads(daemon.cli("show", "--json", tmp_path / "saved").stdout)["id"] == sweep["id"]


def test_a_note_that_every_cell_of_a_path_has_is_printed_once(start):
    daemon = start()
    sweep = daemon.sweep(path="loop-udp", rate="1M", size=[100, 200])
    for cell, own in zip(sweep["cells"], (["One."], [])):
        cell["notes"] = ["All.", *own]
    shown = daemon.cli("show", "-", input=json.dumps(sweep), check=False).stdout
    assert re.findall(r"(loop-udp.*): (All|One)", shown) == [
        ("loop-udp", "All"), ("loop-udp size=100 rate=1Mbit", "One")]


def test_help_is_a_word_too():
    assert run(BUILD / "warmwire", "help", "sweep").stdout.startswith("Usage: warmwire sweep")
