"""The shipped scripts under a real Slurm."""
import json
import os
import re
from datetime import datetime
from pathlib import Path

import pytest

from harness import outputs
from harness.daemon import Daemon, section
from harness.support import BUILD, SOURCE, Process, children_of, need_program, run, wait_for

SCRIPTS = SOURCE / "etc/slurm"


class Node(Daemon):
    def __init__(self, slurm, config):
        super().__init__(slurm.folder, config, "127.0.0.1:9797", slurm.namespace.prefix)
        self.namespace, self.token = slurm.namespace, "t0ken"

    def request(self, *arguments, **options):
        with self.namespace.entered():
            return super().request(*arguments, **options)


class Slurm:
    def __init__(self, folder, namespace, cleanup):
        need_program("slurmctld")
        self.folder, self.namespace, self.cleanup = folder, namespace, cleanup
        (folder / "token").write_text("t0ken\n")
        (folder / "defaults").write_text(f"WARMWIRE_TOKEN_FILE={folder}/token\n")
        # "ip netns exec" would hide /sys/fs/cgroup, which slurmd looks for.
        keeper = cleanup.enter_context(Process(
            "nsenter", f"--net=/run/netns/{namespace.name}", "unshare", "--uts", "--mount", "--pid",
            "--fork", "--kill-child", "--mount-proc", Path(__file__).with_name("slurm-up"), folder,
            SCRIPTS, BUILD / "warmwire"))
        wait_for((folder / "started").exists, "Slurm")
        (self.first,) = children_of(keeper.pid)
        self.wait_node("idle")

    def run(self, *command, **options):
        environment = {**os.environ, "WARMWIRE_TOKEN_FILE": f"{self.folder}/token"}
        return run("nsenter", "--net", "--uts", "--mount", "--pid", f"--target={self.first}",
                   "env", "-C", self.folder, *command, env=environment, **options).stdout.strip()

    def wait_node(self, state):
        wait_for(lambda: self.run("sinfo", "-ho", "%T", check=False) == state, state, pause=0.3)

    def config(self, paths):
        return f"[daemon]\ntoken_file = {self.folder}/token\n{paths}"

    def start(self, paths):
        return self.cleanup.enter_context(Node(self, self.config(paths)))


@pytest.fixture
def slurm(tmp_path, namespace, cleanup):
    return Slurm(tmp_path, namespace(), cleanup)


WARM = section("a", "udp", rate="1M")


def test_each_job_holds_a_pause_and_no_daemon_is_no_failure(slurm):
    assert slurm.run("srun", "echo", "unharmed") == "unharmed"
    slurm.wait_node("idle")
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
    array = slurm.run("sbatch", "--parsable", "--array=0-2", SCRIPTS / "sweep.sbatch", "--rate",
                      "10M", "--size", "64:1024:2", "--duration", "100ms", "--repeats", "1")
    table = slurm.folder / f"warmwire-{array}/merged.txt"
    wait_for(lambda: table.exists() and "done" in table.read_text(), "the merge", patience=120)
    merged = json.loads(table.with_suffix(".json").read_text())
    assert [cell["settings"]["size"] for cell in merged["cells"]] == [64, 128, 256, 512, 1024]
    assert (merged["state"], merged["missing_shards"]) == ("done", [])
    jobs = [sweep["job"] for sweep in daemon.listed()]
    assert len({job["id"] for job in jobs}) == 3 and all(job["exclusive"] for job in jobs)
    daemon.wait_state("a", "warm")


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
    slurm.wait_node("drained")
    reason = slurm.run("sinfo", "-Rho", "%E")
    assert re.fullmatch(r"WARMWIRE CRITICAL: a: down since [-\d]+ [:\d]+ \S+: no traffic for .*: "
                        r"rx: there is no device missing; blame: \w+", reason)


def test_the_benchmarks_get_an_exclusive_node_and_are_imported(slurm):
    daemon = slurm.start(WARM)
    slurm.run("env", f"PATH={outputs.install(slurm.folder)}:{os.environ['PATH']}",
              "WARMWIRE_NODES=1", "WARMWIRE_GPUS_PER_NODE=2", "WARMWIRE_REPEATS=1",
              SCRIPTS / "benchmarks")
    assert len({sweep["name"] for sweep in daemon.listed()}) == 5
    assert "OverSubscribe=NO" in slurm.run("scontrol", "show", "job")
