"""The shipped scripts under a real Slurm of three nodes, whose daemons keep a ring warm."""
import json

import pytest

from harness.cluster import rail
from harness.daemon import section
from harness.slurm import SCRIPTS, Slurm
from harness.support import wait_for

PATHS = rail(0, "udp") + section("local", "udp", warm="no")
BRIEF = ("--rate=10M", "--repeats=1")


@pytest.fixture
def site(cluster, cleanup):
    hosts = cluster(3)
    nodes = hosts.start(PATHS)
    return nodes, Slurm(hosts.folder, cleanup, {host.name: host.namespace for host in hosts.hosts},
                        {"WARMWIRE_TOKEN_FILE": hosts.token_file, "WARMWIRE_STRIKES": "2",
                         "WARMWIRE_CA_FILE": hosts.authority.file})


def wait_ring(nodes, *states):
    wait_for(lambda: tuple(node.path("rail0")["state"] for node in nodes) == states, states)


def test_a_job_pauses_its_own_nodes_only(site):
    nodes, slurm = site
    job = slurm.run("sbatch", "--parsable", "--nodelist=node[2-3]", "--nodes=2", "--wrap",
                    "sleep 600")
    wait_ring(nodes, "peer_paused", "paused", "paused")
    assert [[pause["holder"] for pause in node.status()["pauses"]] for node in nodes] == [
        [], [job], [job]]
    slurm.run("scancel", job)
    wait_ring(nodes, "warm", "warm", "warm")
    assert not any(node.get("/api/v1/incidents")["incidents"] for node in nodes)


def test_a_pulled_cable_drains_its_node_and_not_the_neighbours(site):
    nodes, slurm = site
    nodes[1].place.plug("rail0", "down")
    slurm.wait_nodes("idle", "drained", "idle")
    assert slurm.run("sinfo", "-Rho", "%E").startswith("WARMWIRE CRITICAL: rail0")
    wait_for(lambda: nodes[0].cli("check", check=False).returncode == 1, "the sender's warning")
    assert slurm.run("srun", "--nodes=2", "hostname").split() in (["node1", "node3"],
                                                                  ["node3", "node1"])
    assert slurm.states()[1] == "drained" and not {"drained", "draining"} & {*slurm.states()[::2]}


def test_a_drain_that_is_refused_is_reported_and_tried_again(site):
    nodes, slurm = site
    defaults = "/etc/default/warmwire"
    slurm.run("tee", "-a", defaults, input="PATH=$PATH:/run/slurm/bin SLURMD_NODENAME=nobody\n")
    nodes[0].place.plug("rail0", "down")
    said = wait_for(lambda: slurm.run("/etc/slurm/health", check=False), "a complaint", pause=1)
    assert said.startswith("cannot drain nobody for 'WARMWIRE CRITICAL") and "Invalid node" in said
    assert int(slurm.run("sh", "-c", "wc -l </run/warmwire-strikes")) >= 2
    slurm.run("sed", "-i", "$d", defaults)
    slurm.wait_nodes("drained", "idle", "idle")


def test_shards_run_on_every_node_and_are_merged(site):
    nodes, slurm = site
    # Long enough for all three to be placed before the first has ended.
    array = slurm.run("sbatch", "--parsable", "--array=1-3", SCRIPTS / "sweep.sbatch",
                      "--path=local", "--size=64:2048:2", *BRIEF, "--duration=2s")
    table = slurm.folder / f"warmwire-{array}/merged.txt"
    wait_for(lambda: table.exists() and "done" in table.read_text(), "the merge", patience=120)
    merged = json.loads(table.with_suffix(".json").read_text())
    assert [cell["settings"]["size"] for cell in merged["cells"]] == [64 << n for n in range(6)]
    for node in nodes:
        assert [sweep["job"]["exclusive"] for sweep in node.listed()] == [True]
    wait_ring(nodes, "warm", "warm", "warm")


def test_a_job_measures_between_its_paused_nodes_and_knows_if_they_are_its_own(site):
    nodes, slurm = site
    for options, exclusive in (([], False), (["--exclusive"], True), (["--exclusive=user"], False)):
        sweep = json.loads(slurm.run(
            "salloc", "--nodelist=node[1-2]", "--nodes=2", *options, "warmwire", "sweep", "--json",
            "--path=rail0", *BRIEF, "--duration=100ms", check=False))
        assert (sweep["state"], sweep["job"]["exclusive"]) == ("done", exclusive)
        assert sweep["cells"][0]["trials"][0]["received_messages"] > 0
        wait_ring(nodes, "warm", "warm", "warm")
