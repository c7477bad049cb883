"""Imports into a daemon: history, verdicts, commands, and the nightly script."""
import csv
import io
import concurrent.futures
import json
import os
import socket
import subprocess

import pytest

from harness import outputs
from harness.client import value
from harness.crowd import table
from harness.daemon import IDLE
from harness.support import BUILD, SOURCE, Process, need_program, run

MIB = 1 << 20


def test_a_real_iperf3_is_run_shown_and_stored(start, cleanup):
    need_program("iperf3")
    daemon = start(IDLE)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = cleanup.enter_context(Process("iperf3", "-s", "-B", "127.0.0.1", "-p", port,
                                           "--forceflush", stdout=subprocess.PIPE, text=True))
    next(line for line in server.stdout if "listening" in line)
    client = f"iperf3 -c 127.0.0.1 -p {port} -J -t 1 -b 50M -l 8K"
    # The server listens anew between two tests.
    result = daemon.cli("import", "--json", "--name", "loop", "--repeats", "2", "--", "sh", "-c",
                        f"until out=$({client}) && [ \"${{out#*error}}\" = \"$out\" ]; "
                        'do sleep .1; done; echo "$out"')
    reports = json.loads("[" + result.stderr.replace("}\n{", "},{") + "]")
    sweep = daemon.result(json.loads(result.stdout)["id"])
    (cell,) = sweep["cells"]
    assert [trial["measures"]["throughput_bps"] for trial in cell["trials"]] == pytest.approx(
        [report["end"]["sum_received"]["bits_per_second"] for report in reports], rel=1e-9)
    assert (len(reports), cell["settings"]["size"]) == (2, 8192)
    assert f"iperf {sweep['host']['libraries']['iperf3']}" == reports[0]["start"]["version"]


def test_a_failed_command_or_a_bad_file_imports_nothing(start, tmp_path):
    daemon = start(IDLE)
    good, bad = tmp_path / "good.txt", tmp_path / "bad.txt"
    good.write_text(outputs.osu_bw()), bad.write_text("nothing\n")
    second_fails = f"cat {good}; mkdir {tmp_path}/once"
    for arguments, status, words in (
            (["--repeats", "2", "--", "sh", "-c", second_fails], 1, "sh exited with 1"),
            (["--", "sh", "-c", f"cat {good}; kill $$"], 1, "Terminated"),
            (["--", "no-such-program"], 2, "cannot run no-such-program"),
            ([good, bad], 2, "bad.txt: no results"), ([good, "--repeats", "2"], 2, "--repeats"),
            ([good, "--label", "x"], 2, "NAME=VALUE"), (["--"], 2, "usage")):
        result = daemon.cli("import", *arguments, check=False)
        assert result.returncode == status and words in result.stderr
    assert not daemon.listed()
    shown = daemon.cli("import", "--", "sh", "-c", 'cat "$FILE"', env={**os.environ, "FILE": good})
    assert shown.stdout.startswith(outputs.osu_bw()) and len(daemon.listed()) == 1


def test_no_command_is_run_in_vain_and_no_result_is_lost(start, tmp_path):
    daemon = start(IDLE)
    (tmp_path / "out").write_text(outputs.osu_bw())
    result = daemon.cli("import", "--", "sh", "-c", f"cat out; kill {daemon.pid}; "
                        f"while {BUILD}/warmwire --url {daemon.url} list; do :; done",
                        cwd=tmp_path, check=False)
    (kept,) = tmp_path.glob("warmwire-*.json")
    assert result.returncode == 2 and kept.name in result.stderr
    assert daemon.cli("import", "--", "touch", "ran", cwd=tmp_path, check=False).returncode == 2
    assert not (tmp_path / "ran").exists()
    assert len(start(IDLE).store_output(kept.read_text())["cells"]) == 3


@pytest.mark.parametrize("output, metric, sign", [
    (outputs.osu_alltoall, "sweep_latency_seconds", 1),
    (outputs.osu_bw, "sweep_throughput_bytes_per_second", -1)])
def test_an_import_that_is_a_fifth_slower_is_regressed(start, tmp_path, output, metric, sign):
    daemon = start(IDLE)

    def night(slower, *options):
        files = [tmp_path / f"{number}.txt" for number in range(3)]
        for file, noise in zip(files, (0.99, 1, 1.01)):
            file.write_text(output(slower * noise))
        result = daemon.cli("import", "--json", "--name", "each night", *options, *files,
                            check=False)
        return result.returncode, json.loads(result.stdout)
    good = [night(slower, "--label", "mpi=4") for slower in (1, 1.01, 0.99, 1)][-1]
    assert (good[0], good[1]["verdicts"]) == (0, {"ok": 3})
    name = good[1]["cells"][0]["cell"]
    before = daemon.metrics()(metric, cell=name)

    status, slow = night(1.2, "--label", "mpi=5")
    assert (status, slow["verdicts"]) == (1, {"regressed": 3})
    assert "label mpi from 4 to 5" in slow["cells"][0]["comparison"]["summary"]
    metrics = daemon.metrics()
    assert metrics("sweep_regressed", sweep="each night", cell=name) == 1
    assert metrics(metric, cell=name) == pytest.approx(before * 1.2 ** sign, rel=1e-3)
    result = daemon.cli("compare", good[1]["id"], slow["id"], check=False)
    assert (result.returncode, result.stdout.count("regressed")) == (1, 3)
    assert len(daemon.get("/api/v1/history?path=each+night&size=64")["points"]) == 5
    night(1.2)
    assert len(daemon.get("/api/v1/regressions")["regressions"]) == 3
    assert daemon.cli("check").stdout.startswith("WARMWIRE OK")
    daemon.cli("baseline", "pin", slow["id"])
    assert night(1.2)[1]["verdicts"] == {"ok": 3}
    assert not daemon.metrics()("sweep_regressed", cell=name)


def test_the_route_takes_a_name_labels_and_a_tolerance(start):
    daemon = start(IDLE)
    for _ in range(3):
        daemon.store_output(outputs.nccl(), name="n")
    assert daemon.store_output(outputs.nccl(1.2), name="n")["verdicts"] == {"too_noisy": 6}
    sweep = daemon.store_output(outputs.nccl(1.2), name="n", tolerance="10%",
                                label=["a=<b>", "c==1"])
    assert (sweep["verdicts"], sweep["labels"]) == ({"regressed": 6}, {"a": "<b>", "c": "=1"})
    daemon.stop()
    daemon = start(IDLE, state=daemon.state)
    assert daemon.result(sweep["id"]) == sweep
    route = f"/api/v1/sweeps/{sweep['id']}?format="
    row = next(csv.DictReader(io.StringIO(daemon.request("GET", route + "csv").body.decode())))
    assert (row["benchmark"], row["latency_seconds"], row["baseline_seconds"]) == (
        "alltoall_perf", "9.6e-06", "8e-06")
    assert "9.60 us" in daemon.request("GET", route + "markdown").body.decode()
    for query, body, status in (("", "what?", 400), ("?tolerance=lots", outputs.nccl(), 400),
                                ("", bytes(64 * MIB + 1), 413)):
        assert daemon.request("POST", f"/api/v1/imports{query}", body).status == status
    assert len(daemon.listed()) == 5
    long_log = "a line of a log\n" * 200_000 + outputs.nccl()
    assert daemon.store_output(long_log)["progress"]["done"] == 6


@pytest.mark.quiet
def test_an_export_has_a_history_unless_it_is_of_a_path_of_this_host(start):
    daemon, other = start(IDLE), start(IDLE.replace("idle", "other"))
    sweep = daemon.undisturbed(name="n", rate="100M", duration="300ms")
    slow = json.loads(json.dumps(sweep))
    slow["cells"][0]["trials"][0]["measures"]["throughput_bps"] /= 2
    points = len(daemon.get("/api/v1/history?path=idle")["points"])
    for host in (daemon, other):
        stored = [host.store_output(json.dumps(each)) for each in (sweep, sweep, sweep, slow)]
        assert stored[0]["cells"][0]["trials"] == sweep["cells"][0]["trials"]
    assert other.metrics()("sweep_regressed", sweep="n") == 1
    assert daemon.metrics()("sweep_regressed", sweep="n") == 0
    assert daemon.metrics()("sweep_throughput_bytes_per_second") * 8 == pytest.approx(
        value(sweep["cells"][0], "throughput_bps"))
    assert len(daemon.get("/api/v1/history?path=idle")["points"]) == points


def test_nothing_is_half_stored(start):
    daemon = start(IDLE, prefix=["prlimit", "--fsize=400000"])
    reply = daemon.request("POST", "/api/v1/imports?name=n", table(2000))
    assert reply.status == 503 and "the store" in reply.json()["error"]["message"]
    assert not daemon.listed() and not daemon.get("/api/v1/history")["cells"]


def test_the_nightly_script_runs_ten_benchmarks(start, tmp_path):
    daemon = start(IDLE)
    programs = outputs.install(tmp_path)
    (programs / "srun").write_text(
        '#!/bin/sh\nwhile [ "${1#-}" != "$1" ]; do shift; done; exec "$@"')
    (programs / "srun").chmod(0o755)
    run(SOURCE / "etc/slurm/benchmarks", env={
        "PATH": f"{programs}:{BUILD}:/usr/bin:/bin", "SLURM_JOB_ID": "1",
        "WARMWIRE_URL": daemon.url})
    found = {each["name"]: daemon.result(each["id"]) for each in daemon.listed()}
    assert len(found) == 10 and {sweep["repeats"] for sweep in found.values()} == {3}
    assert [[found[name]["cells"][0]["settings"][key] for key in ("memory", "ranks", "nodes")]
            for name in ("osu-bw-host-intra", "osu-bw-device-inter", "osu-alltoall-inter")] == [
        ["host", 2, 1], ["gpu", 2, 2], ["gpu", 8, 2]]


def test_what_an_export_holds_cannot_damage_the_store(start):
    daemon = start(IDLE)
    sweep = daemon.sweep(rate="1M")
    for depth in range(12, 34):
        sweep["host"] = json.loads('{"a":' * depth + "1" + "}" * depth)
        assert daemon.result(daemon.store_output(json.dumps(sweep))["id"])["cells"]
    sweep["cells"][0]["trials"][0]["notes"] = [str(number) for number in range(50_000)]
    assert daemon.request("POST", "/api/v1/imports", json.dumps(sweep)).status == 400


@pytest.mark.parametrize("right, typed, is_json", [
    ('], "reruns"', '] "reruns"', False), ('], "reruns"', ']x, "reruns"', False),
    ('], "reruns"', '],, "reruns"', False), ('"reruns": [', '"reruns" [', False),
    ('"reruns": [', '"note": 1 "reruns": [', False), ('"reruns": [', '"rer\\u0075ns": [', True)])
def test_a_cell_of_an_export_is_taken_whole_or_not_at_all(start, right, typed, is_json):
    daemon = start(IDLE)
    sweep = daemon.store_output(table(1))
    sweep["cells"][0]["reruns"] = sweep["cells"][0]["trials"]
    reply = daemon.request("POST", "/api/v1/imports", json.dumps(sweep).replace(right, typed))
    assert reply.status == (201 if is_json else 400)
    assert not is_json or reply.json()["cells"][0]["reruns"] == sweep["cells"][0]["trials"]


def test_an_answer_too_long_to_be_kept_goes_on_from_the_store(start):
    daemon = start(IDLE)
    sweep = daemon.store_output(table(2000))
    for cell in sweep["cells"]:
        cell["trials"][0]["notes"] = [f"{number:0200}" for number in range(12)]
    answer = daemon.request("POST", "/api/v1/imports", sweep)
    stored = daemon.request("GET", answer.headers["Location"])
    assert len(answer.body) > 9 * MIB and answer.body == stored.body
    assert [cell["trials"] for cell in answer.json()["cells"]] == [
        cell["trials"] for cell in sweep["cells"]]


def test_nobody_sees_part_of_an_import_that_is_being_stored(start):
    daemon = start(IDLE)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        storing = pool.submit(daemon.store_output, table(2000), name="n")
        while not storing.done():
            for sweep in daemon.listed():
                assert len(daemon.result(sweep["id"])["cells"]) == 2000
    assert len(storing.result()["cells"]) == 2000 and len(daemon.listed()) == 1
