"""The shipped units under a real systemd, on four CPUs of which 2 and 3 are isolated."""
import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from harness.client import Client
from harness.daemon import section
from harness.network import Link, Namespace
from harness.roce import Roce, load_drivers
from harness.support import children_of, is_alive, process_status, run, wait_for
from harness.system import CONFIG, install, systemctl

ISOLATED = {2, 3}
SHIPPED = Path("/usr/local/share/warmwire/drop-ins")


def show(name):
    return systemctl("show", "--value", "-p", name, "warmwire").stdout.strip()


@pytest.fixture(scope="module")
def shipped():
    install()
    return CONFIG.read_text()


@pytest.fixture
def sample(shipped):
    """Threads that spin on the isolated CPUs would take all that the host has."""
    return re.sub(r"(?m)^transport.*\n", r"\g<0>poll = sleep\n", shipped)


@pytest.fixture
def service(sample):
    CONFIG.write_text(sample)
    systemctl("reset-failed")
    systemctl("start", "warmwire")
    client = Client(9797)
    client.wait_ready()
    yield client
    systemctl("stop", "warmwire.socket", "warmwire.service")
    print(run("journalctl", "-u", "warmwire").stdout)


def test_workers_sit_on_the_isolated_cores_and_the_daemon_does_not(service, shipped):
    CONFIG.write_text(shipped)
    systemctl("restart", "warmwire")
    service.wait_ready()
    status = service.status()
    for path in status["paths"]:
        pins = [os.sched_getaffinity(path[end]["threads"][0]["tid"]) for end in ("tx", "rx")]
        assert sorted(map(tuple, pins)) == [(2,), (3,)]
    for pid in (status["pid"], *children_of(status["pid"])):
        assert not os.sched_getaffinity(pid) & ISOLATED
    assert service.metrics()("cpu_isolated", cpu=3) == 1
    cell = service.cell(path="loop-tcp", copy=False)
    assert {entry["cpu"] for entry in cell["cpus"]} == ISOLATED

    daemon = process_status(status["pid"])
    assert int(daemon["CapPrm"], 16) == 0 and not daemon["Uid"].startswith("0")
    wait_for(lambda: show("StatusText") == "2 of 2 paths up", "the status text")
    systemctl("stop", "warmwire")
    assert show("Result") == "success"


def test_reload_takes_a_good_file_and_reports_a_bad_one(service, sample):
    run("modprobe", "veth")
    worker = service.path("loop-tcp")["tx"]["pid"]
    with Namespace() as tx, Namespace() as rx:
        CONFIG.write_text(sample + Link(tx, rx).section("veth", "udp", rate="1M"))
        systemctl("reload", "warmwire")
        service.wait_state("veth", "warm")

    CONFIG.write_text(section("wrong", "tcp", size="big"))
    assert systemctl("reload", "warmwire", check=False).returncode != 0
    wait_for(lambda: service.metrics()("config_reload_success") == 0, "the refusal")
    assert show("ActiveState") == "active" and service.path("loop-tcp")["tx"]["pid"] == worker

    entries = run("journalctl", "-o", "json", "WARMWIRE_PATH=veth").stdout.splitlines()
    assert json.loads(entries[0])["MESSAGE"] == "path veth: warm"


@pytest.fixture
def drop_ins(cleanup):
    folder = Path("/etc/systemd/system/warmwire.service.d")
    folder.mkdir()
    cleanup.callback(systemctl, "daemon-reload")
    cleanup.callback(shutil.rmtree, folder)
    cleanup.callback(systemctl, "stop", "warmwire")
    return folder


def test_a_drop_in_lets_an_rdma_path_run(sample, drop_ins):
    load_drivers()
    CONFIG.write_text(Roce.on_veth().section("a", size="4K", rate="1Mbit", poll="sleep"))
    # udev's rules would do this.
    for node in Path("/dev/infiniband").iterdir():
        node.chmod(0o666)
    systemctl("start", "warmwire")
    assert "drop-in rdma.conf" in Client(9797).wait_state("a", "failed")["error"]
    (drop_ins / "rdma.conf").symlink_to(SHIPPED / "rdma.conf")
    systemctl("daemon-reload")
    systemctl("restart", "warmwire")
    assert Client(9797).wait_state("a", "warm")["tx"]["rdma"]["device"] == "rva"


def test_the_service_reloads_secrets_that_only_its_group_can_read(sample, drop_ins):
    (drop_ins / "secrets.conf").symlink_to(SHIPPED / "secrets.conf")
    run("groupadd", "--system", "warmwire-secrets")
    token = CONFIG.with_name("token")
    token.write_text("first")
    token.chmod(0o640)
    shutil.chown(token, group="warmwire-secrets")
    # It is its own peer, by a name that must be looked up inside the sandbox.
    CONFIG.write_text(f"[daemon]\ntoken_file = {token}\n"
                      + section("a", "udp", rate="1M", peer="http://localhost"))
    systemctl("daemon-reload")
    systemctl("reset-failed")
    systemctl("start", "warmwire")
    client = Client(9797)
    client.wait_state("a", "warm")
    token.write_text("second")
    systemctl("reload", "warmwire")
    client.token = "second"
    assert client.pause()["paused"]
    systemctl("restart", "warmwire")
    assert client.path("a")["state"] == "paused"
    client.resume()


@pytest.mark.slow
def test_the_watchdog_replaces_a_frozen_daemon_and_only_that(sample, drop_ins):
    (drop_ins / "quick.conf").write_text("[Service]\nWatchdogSec=4s\nLimitCORE=0\n")
    CONFIG.write_text(sample)
    systemctl("daemon-reload")
    systemctl("reset-failed")
    systemctl("start", "warmwire")
    client = Client(9797)
    wait_for(lambda: client.path("loop-udp")["state_seconds"] > 5, "a whole watchdog period",
             pause=1)
    assert show("NRestarts") == "0"

    frozen = int(show("MainPID"))
    workers = children_of(frozen)
    os.kill(frozen, signal.SIGSTOP)
    wait_for(lambda: show("NRestarts") == "1" and show("ActiveState") == "active", "a restart",
             pause=1)
    client.wait_ready()
    assert not any(map(is_alive, [frozen, *workers]))
    assert "Watchdog timeout" in run("journalctl", "-u", "warmwire").stdout


def test_the_socket_starts_the_service_and_outlasts_it(sample, cleanup):
    cleanup.callback(systemctl, "stop", "warmwire.socket", "warmwire.service")
    CONFIG.write_text(sample)
    systemctl("reset-failed")
    systemctl("start", "warmwire.socket")
    assert show("ActiveState") == "inactive"
    first = Client(9797).status()["pid"]
    systemctl("stop", "warmwire.service")
    assert Client(9797).status()["pid"] not in (first, 0)


@pytest.mark.slow
def test_a_step_of_the_wall_clock_changes_no_result(service):
    def step(days):
        time.clock_settime(time.CLOCK_REALTIME, time.time() + 86400 * days)

    def trial_with_a_step(days):
        sweep_id = service.submit(path="loop-udp", rate="1M", duration="4s", warmup=0, repeats=1)
        service.wait_state("loop-udp", "sweeping")
        time.sleep(1)
        step(days)
        (trial,) = service.result(sweep_id)["cells"][0]["trials"]
        # Any use of the wall clock would be wrong by a factor of a million.
        assert 1 < trial["seconds"] < 400 and trial["lost_messages"] == 0
        assert trial["received_messages"] == trial["sent_messages"] > 0
        return sweep_id

    old = service.sweep(path="loop-udp", rate="1M")["id"]
    service.pause(holder="job", keep_warm=True, **{"for": "1h"})
    step(400)
    # Each of these makes the daemon look for what has expired.
    systemctl("reload", "warmwire")
    service.pause(holder="other", keep_warm=True)
    assert [pause["holder"] for pause in service.resume(holder="other")["pauses"]] == ["job"]
    service.resume(holder="job")

    later = [trial_with_a_step(days) for days in (-800, 400)]
    assert [sweep["id"] for sweep in service.listed()][2::-1] == [old, *later]
    assert service.wait_state("loop-tcp", "warm")["restarts"] == 0
