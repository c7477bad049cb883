"""The shipped scripts under a real Slurm."""
import json
import os
import re
from datetime import datetime

import pytest

from harness import outputs
from harness.daemon import IDLE, Daemon, section
from harness.slurm import SCRIPTS, Slurm
from harness.support import BUILD, run, wait_for


class Node(Daemon):
    def __init__(self, slurm, config):
        super().__init__(slurm.folder, config, "127.0.0.1:9797", slurm.namespace.prefix)
        self.namespace, self.token = slurm.namespace, "t0ken"

    def request(self, *arguments, **options):
        with self.namespace.entered():
            return super().request(*arguments, **options)


class OneNode(Slurm):
    def __init__(self, folder, namespace, cleanup):
        self.namespace, self.cleanup = namespace, cleanup
        (folder / "token").write_text("t0ken\n")
        (folder / "hosts").write_text("127.0.0.1 localhost\n")
        # With only 127.0.0.1, Slurm's getaddrinfo fails.
        namespace.ip("address add 10.77.0.1/32 dev lo")
        super().__init__(folder, cleanup, {"localhost": namespace},
                         {"WARMWIRE_TOKEN_FILE": folder / "token"})

    def config(self, paths):
        return f"[daemon]\ntoken_file = {self.folder}/token\n{paths}"

    def start(self, paths):
        return self.cleanup.enter_context(Node(self, self.config(paths)))


@pytest.fixture
def slurm(tmp_path, namespace, cleanup):
    return OneNode(tmp_path, namespace(), cleanup)


WARM = section("a", "udp", rate="1M")


def test_each_job_holds_a_pause_and_no_daemon_is_no_failure(slurm):
    assert slurm.run("srun", "echo", "unharmed") == "unharmed"
    slurm.wait_nodes("idle")
    daemon = slurm.start(WARM)
    daemon.wait_state("a", "warm")
    minutes = {slurm.run("sbatch", "--parsable", f"--time={limit}", "--wrap", "sleep 600"): length
               for limit, length in ((90, 90), ("UNLIMITED", 30 * 24 * 60))}
    jobs = list(minutes)
    pauses = wait_for(lambda: len(found := daemon.status()["pauses"]) == 2 and found, "two holders")
    assert sorted(pause["holder"] for pause in pauses) == jobs
    for pause in pauses:
        since, until = (datetime.fromisoformat(pause[key][:-1]) for key in ("since", "until"))
        assert (until - since).total_seconds() / 60 == pytest.approx(
            minutes[pause["holder"]] + 10, abs=1)
    wait_for(lambda: not daemon.workers(), "the workers to end")

    slurm.run("scancel", jobs[0])
    wait_for(lambda: len(daemon.status()["pauses"]) == 1, "the first epilog")
    assert daemon.path("a")["state"] == "paused"
    slurm.run("scancel", jobs[1])
    daemon.wait_state("a", "warm")

    shared = slurm.run("srun", "warmwire", "sweep", "--rate=1M", "--duration=100ms", "--repeats=1",
                       check=False)
    assert "ran on a shared node" in shared and daemon.listed()[0]["job"]["exclusive"] is False


def test_the_array_gives_one_merged_sweep(slurm):
    daemon = slurm.start(WARM)
    array = slurm.run("sbatch", "--parsable", "--array=0-2", "--account=ops",
                      SCRIPTS / "sweep.sbatch", "--rate", "10M", "--size", "64:1024:2",
                      "--duration", "100ms", "--repeats", "1")
    table = slurm.folder / f"warmwire-{array}/merged.txt"
    wait_for(lambda: table.exists() and "done" in table.read_text(), "the merge", patience=120)
    merged = json.loads(table.with_suffix(".json").read_text())
    assert [cell["settings"]["size"] for cell in merged["cells"]] == [64, 128, 256, 512, 1024]
    assert (merged["state"], merged["missing_shards"]) == ("done", [])
    jobs = [sweep["job"] for sweep in daemon.listed()]
    assert len({job["id"] for job in jobs}) == 3 and all(job["exclusive"] for job in jobs)
    assert slurm.run("squeue", "-ho", "%a", "--states=all", "--name=warmwire-merge") == "ops"
    daemon.wait_state("a", "warm")


def test_a_shard_runs_though_slurm_refuses_the_merge(start, tmp_path):
    daemon = start(IDLE)
    for program in ("sbatch", "squeue"):
        (tmp_path / program).symlink_to("/bin/false")
    result = run("sh", SCRIPTS / "sweep.sbatch", "--rate=1M", "--duration=10ms", "--warmup=0",
                 "--repeats=1", cwd=tmp_path, check=False, env={
                     **os.environ, "PATH": f"{tmp_path}:{BUILD}:{os.environ['PATH']}",
                     "WARMWIRE_URL": daemon.url, "SLURM_JOB_ID": "1", "SLURM_JOB_PARTITION": "main",
                     **{f"SLURM_ARRAY_{name}": "1"
                        for name in ("JOB_ID", "TASK_ID", "TASK_MIN", "TASK_MAX", "TASK_COUNT")}})
    assert "run: warmwire merge warmwire-1/shard-*.json" in result.stderr
    assert json.loads((tmp_path / "warmwire-1/shard-1.json").read_text())["state"] == "done"


def test_the_health_check_drains_on_repeated_evidence(slurm):
    def strikes():
        return slurm.run("sh", "-c", "wc -l </run/warmwire-strikes", check=False)

    broken = section("a", "tcp", rx_device="missing")
    daemon = slurm.start(broken)
    wait_for(lambda: strikes() == "1", "a first strike")
    daemon.reload(slurm.config(WARM))
    wait_for(lambda: not strikes(), "a clean check")
    assert slurm.run("sinfo", "-ho", "%T") == "idle"
    daemon.reload(slurm.config(broken))
    slurm.wait_nodes("drained")
    reason = slurm.run("sinfo", "-Rho", "%E")
    assert re.fullmatch(r"WARMWIRE CRITICAL: a: down since [-\d]+ [:\d]+ \S+: no traffic for .*: "
                        r"rx: there is no device missing; blame: \w+", reason)

    # With no slurmd above it, it cannot know where Slurm is.
    assert slurm.run("sh", "-c", "/etc/slurm/health || echo failed").splitlines() == [
        "no node can be drained: scontrol is not in /usr/local/bin:/usr/bin:/bin; set PATH in "
        "/etc/default/warmwire", "failed"]


def test_the_health_check_says_why_it_cannot_work_and_keeps_a_reason(slurm):
    def check(line):
        """With one more line in its defaults, a tally of its own, and its syslog on stdout."""
        script = (SCRIPTS / "health").read_text().replace("/run/warmwire-strikes", "strikes")
        (slurm.folder / "health").write_text(script.replace("/etc/default/warmwire", "./own"))
        (slurm.folder / "own").write_text(
            'logger() { echo "syslog: $*"; }\n'
            f"PATH={slurm.path} SLURMD_NODENAME=localhost WARMWIRE_STRIKES=1 {line}")
        return slurm.run("sh", "-c", "sh health; echo status $?")

    said = check("")
    assert re.search("syslog: .* cannot reach the daemon", said) and said.endswith("status 0")
    assert "WARMWIRE_STRIKES is not a number" in check("WARMWIRE_STRIKES=three")

    slurm.run("scontrol", "update", "nodename=localhost", "state=down", "reason=new PSU")
    slurm.start(section("a", "tcp", rx_device="missing"))
    wait_for(lambda: "CRITICAL" in slurm.run("warmwire", "check", check=False), "a finding")
    wait_for(lambda: check("") == "status 0", "a check that reaches the daemon")
    assert slurm.run("sinfo", "-Rho", "%E") == "new PSU"


def test_the_benchmarks_get_an_exclusive_node_and_are_imported(slurm):
    daemon = slurm.start(WARM)
    slurm.run("env", f"PATH={outputs.install(slurm.folder)}:{slurm.path}",
              "WARMWIRE_NODES=1", "WARMWIRE_GPUS_PER_NODE=2", "WARMWIRE_REPEATS=1",
              SCRIPTS / "benchmarks")
    assert len({sweep["name"] for sweep in daemon.listed()}) == 5
    assert "OverSubscribe=NO" in slurm.run("scontrol", "show", "job")


def test_whether_a_job_is_exclusive_since_slurm_26_05(start, tmp_path):
    """A stand-in prints what that squeue does. Job 8 is another task of the same array."""
    daemon, squeue = start(IDLE), tmp_path / "squeue"
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "SLURM_JOB_ID": "7"}
    for printed, variable, exclusive in (
            ("NO NO", None, False), ("NO NODE", None, True), ("NO USER", None, False),
            ("NO TOPO", None, True), ("NO NO", "NODE", False),
            (None, "NODE", True), (None, "NO", False), (None, None, None)):
        squeue.write_text("#!/bin/sh\n" + (f"printf '%-20s%-20s%-20s\\n' 8 YES NO 7 {printed}"
                                           if printed else "exit 1"))
        squeue.chmod(0o755)
        given = {"SLURM_JOB_EXCLUSIVE": variable} if variable else {}
        sweep = daemon.cli("sweep", "--json", "--rate=1M", "--duration=10ms", "--warmup=0",
                           "--repeats=1", check=False, env=environment | given)
        assert json.loads(sweep.stdout)["job"].get("exclusive") is exclusive, (printed, variable)
    assert "expires in a day" in daemon.cli("pause", env=environment).stderr
