"""Has a release write its folder of releases/. Run it once, as root, in tests/:

    WARMWIRE_BUILD=ITS_BUILD PYTHONPATH=. python3 compatibility/record.py COMMIT ITS_SOURCE

The build needs `make all reference`. The release runs in namespaces, and is told of a made-up
kernel and CPU, so that nothing of the host is kept.
"""
import json
import os
import re
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from compatibility import interface, tour
from compatibility.promise import RELEASES, Release, ask, config, history_of
from harness import outputs
from harness.daemon import Daemon
from harness.support import SOURCE, run, wait_for

WORK = Path("/mnt")
PACED = tour.BRIEF
FULL_RATE = {"name": "capacity", "path": "tcp", "size": "4K", "batch": 1, "duration": "1s",
             "warmup": "300ms"}

IPERF3 = json.dumps({
    "start": {"version": "iperf 3.12", "connecting_to": {"host": "node2", "port": 5201},
              "test_start": {"protocol": "TCP", "num_streams": 1, "blksize": 131072, "omit": 0,
                             "duration": 10, "bytes": 0, "blocks": 0, "reverse": 0, "tos": 0,
                             "target_bitrate": 0}},
    "intervals": [],
    "end": {"sum_sent": {"seconds": 10, "bytes": 11762500000, "bits_per_second": 9.41e9,
                         "retransmits": 0, "sender": True},
            "sum_received": {"seconds": 10, "bytes": 11750000000, "bits_per_second": 9.4e9,
                             "sender": True}}}, indent=1) + "\n"
TOOLS = {"osu-bw": outputs.osu_bw(), "osu-alltoall": outputs.osu_alltoall(),
         "nccl": outputs.nccl(), "nvshmem": outputs.nvshmem(), "perftest": outputs.perftest(),
         "iperf3": IPERF3}
OUTPUTS = {**TOOLS, "osu-bw-slow": outputs.osu_bw(1.25) * 2}

# Fields that come and go with the machine, or with its load.
UNSTEADY = re.compile(r"\.(discarded|governor|host_changes|lossy_bps|remedy|verdicts\.|"
                      r"drops\.|reruns|resolved\.rx_|housekeeping_cpus|libraries\.(?!warmwire))")


def shape(rate):
    run(*f"tc qdisc replace dev lo root tbf rate {rate} burst 32k limit 256k".split())


def pin(daemon, sweep):
    daemon.call("PUT", f"/api/v1/baselines/{sweep['id']}")


def run_sweeps(daemon):
    """Returns those that tests refer to."""
    made = {"unnamed": daemon.sweep(path="udp-pinned", size="1000,4M", repeats=2, **PACED,
                                    labels={"firmware": "28.39", "note": 'a "b", é'}),
            "together": daemon.undisturbed(path="tcp,tcp-back", together=True, size="1K", **PACED),
            "search": daemon.undisturbed(path="udp", name="search", search="lossfree", **PACED),
            "pinned": daemon.undisturbed(path="udp", name="paced", verify=True, **PACED)}
    pin(daemon, made["pinned"])
    for shard in (1, 2):
        made[f"shard-{shard}"] = daemon.undisturbed(path="udp", size="100,200", shard=f"{shard}/2",
                                                    **PACED)
    shape("100mbit")
    made["fast"] = [daemon.undisturbed(**FULL_RATE) for _ in range(3)][-1]
    shape("50mbit")
    made["slow"] = [daemon.undisturbed(**FULL_RATE) for _ in range(2)][-1]
    run(*"tc qdisc del dev lo root".split())
    return made


def store_imports(daemon):
    made = {name: daemon.store_output(text, name=name, label="mpi=5.0")
            for name, text in TOOLS.items()}
    for name in ("nccl", "iperf3"):
        pin(daemon, made[name])
    for _ in range(2):
        daemon.store_output(TOOLS["osu-bw"], name="osu-bw")
    made["osu-bw-slow"] = daemon.store_output(OUTPUTS["osu-bw-slow"], name="osu-bw")
    pin(daemon, daemon.store_output(TOOLS["osu-bw"], name="accepted"))
    made["accepted"] = daemon.store_output(OUTPUTS["osu-bw-slow"], name="accepted")
    pin(daemon, made["accepted"])
    return made


def begin_sweep(daemon):
    """Returns the id of one that has its first trial, and many to come."""
    sweep_id = daemon.submit(path="udp", size=300, rate="10M", duration="500ms", repeats=100)
    wait_for(lambda: daemon.get(f"/api/v1/sweeps/{sweep_id}")["progress"]["done"], "a trial")
    return sweep_id


def write_state(state):
    with Daemon(WORK, config(), state=state) as daemon:
        made = {**run_sweeps(daemon), **store_imports(daemon)}
        daemon.call("DELETE", f"/api/v1/sweeps/{begin_sweep(daemon)}")
        begin_sweep(daemon)
        daemon.stop(signal.SIGKILL)
    with Daemon(WORK, config(every="3s"), state=state) as daemon:
        wait_for(lambda: [sweep for sweep in daemon.listed("&name=nightly")
                          if sweep["state"] == "done"], "the schedule")
        daemon.pause(holder="maintenance", keep_warm=True)
        regressed = daemon.get("/api/v1/regressions")["regressions"]
    assert {each["path"] for each in regressed} == {"tcp", "osu-bw"}, regressed
    assert sorted(file.name for file in state.iterdir()) == ["pauses.json", "warmwire.db"]
    return {name: sweep["id"] for name, sweep in made.items()}


def questions(daemon, ids):
    yield from (f"/api/v1/{route}" for route in (
        "sweeps", "sweeps?name=capacity&limit=2", f"sweeps?before={ids['search']}", "baselines",
        f"baselines?limit=1&before={ids['iperf3']}", f"sweeps/{ids['slow']}?cells=no&wait=1s",
        "regressions", "history", "history?path=tcp&size=4K&limit=2",
        "history?path=udp&verify=yes&measure=loss_ratio"))
    for sweep in daemon.listed():
        yield from (f"/api/v1/sweeps/{sweep['id']}?format={form}" for form in ("json", "csv"))
    yield from map(history_of, daemon.get("/api/v1/history")["cells"])
    yield from ("list --name osu-bw --limit 1 --json", "baseline list --json",
                f"list --before {ids['together']} --json", f"show {ids['slow']} --format csv",
                "show exports/unnamed.json --format csv", "show exports/nccl.json --format csv",
                "compare exports/fast.json exports/slow.json --json",
                f"compare {ids['fast']} exports/slow.json --tolerance 90% --format json",
                "compare exports/osu-bw.json outputs/osu-bw-slow.txt --json",
                "merge exports/shard-1.json exports/shard-2.json --format csv",
                "merge exports/shard-2.json --format csv", "show exports/slow.json --json",
                "show exports/osu-bw.json --json", "show exports/shard-1.json --json",
                "check", f"show {ids['pinned']}", f"show {ids['slow']} --format markdown",
                f"show {ids['nccl']} --rows size --columns in_place --measure busbw_bps")


def record_answers(release, ids):
    """From a copy, as the tests will ask."""
    release.copy_state(WORK / "copy")
    shutil.copy(release.folder / "state/pauses.json", WORK / "copy")
    with Daemon(WORK, config(), state=WORK / "copy") as daemon:
        for name in ("unnamed", "fast", "slow", "shard-1", "shard-2", "osu-bw", "nccl"):
            exported = daemon.cli("show", ids[name], "--json", check=False).stdout
            (release.folder / f"exports/{name}.json").write_text(exported)
        answers = {question: ask(daemon, question, release.folder)
                   for question in questions(daemon, ids)}
        status, samples = daemon.status(), daemon.metrics().samples
    for question, answer in answers.items():
        if question.startswith("compare") and "outputs/" in question:
            del answer["json"]["after"]  # a file of another tool gets a new id each time
    save(release, "answers.json", answers)
    save(release, "stored.json", {
        "ids": ids, "pauses": status["pauses"],
        "schedules": [{"name": each["name"], "last": each["last"]} for each in status["schedules"]],
        "metrics": [sample for sample in samples if "sweep" in sample[1]]})


def record_interface(release, source):
    """Of what a daemon is seen to give, only that which it gives every time."""
    tours = []
    for _ in range(5):
        with tour.start(tempfile.mkdtemp(dir=WORK)) as daemon:
            tours.append(tour.observed(daemon))
            facts = interface.declared(source, daemon)
    for name in tours[0]:
        facts[name] = {fact for fact in set.intersection(*(each[name] for each in tours))
                       if not UNSTEADY.search(fact)}
    for name, lines in facts.items():
        (release.folder / f"interface/{name}.txt").write_text("\n".join(sorted(lines)) + "\n")


def save(release, name, members):
    """A line for each member, which is small and can still be searched."""
    lines = (f"{json.dumps(key)}:{json.dumps(value, separators=(',', ':'))}"
             for key, value in members.items())
    (release.folder / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def disguise_host():
    for command in ("hostname node1", "ip link set lo up mtu 1500", f"mount -t tmpfs none {WORK}",
                    "mount -t sysfs none /sys"):
        run(*command.split())
    (WORK / "cpuinfo").write_text("model name\t: Example CPU\n")
    run("mount", "--bind", WORK / "cpuinfo", "/proc/cpuinfo")
    run("gcc", "-shared", "-fPIC", "-o", WORK / "uname.so", SOURCE / "tests/compatibility/uname.c")
    os.environ.update(LD_PRELOAD=str(WORK / "uname.so"), TZ="UTC")
    time.tzset()


def main(name, source):
    if os.getpid() != 1:
        os.execvp("unshare", ["unshare", "--uts", "--net", "--pid", "--fork", "--mount-proc",
                              sys.executable, *sys.argv])
    disguise_host()
    release = Release(RELEASES / name)
    for folder in ("outputs", "exports", "interface"):
        (release.folder / folder).mkdir(parents=True)
    for tool, text in OUTPUTS.items():
        (release.folder / f"outputs/{tool}.txt").write_text(text)
    shutil.copy(Path(source) / "etc/warmwire.conf", release.folder)
    ids = write_state(WORK / "state")
    shutil.copytree(WORK / "state", release.folder / "state")
    record_answers(release, ids)
    record_interface(release, Path(source))


if __name__ == "__main__":
    main(*sys.argv[1:])
