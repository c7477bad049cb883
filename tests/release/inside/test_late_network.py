"""The shipped units under a real systemd, on a host whose network and name come late."""
import shutil
import socket
import time
from pathlib import Path

import pytest

from harness.client import Client
from harness.daemon import section
from harness.support import run, wait_for
from harness.system import CONFIG, install, systemctl

ADDRESS = "10.77.0.1"
LOCAL = section("a", "udp", rate="100k")


def show(name):
    return systemctl("show", "--value", "-p", name, "warmwire").stdout.strip()


@pytest.fixture(scope="module", autouse=True)
def installed():
    install()


@pytest.fixture(autouse=True)
def stopped_afterwards():
    yield
    systemctl("stop", "warmwire.socket", "warmwire.service")
    run("ip", "address", "flush", "dev", "lo", "to", ADDRESS)
    print(run("journalctl", "-u", "warmwire").stdout)


@pytest.mark.parametrize("listen", [ADDRESS, ""])
def test_the_address_appears_20_s_late(listen):
    CONFIG.write_text(f"[daemon]\nlisten = {listen}:9797\n[fleet]\nhosts = {ADDRESS}\n{LOCAL}")
    systemctl("start", "warmwire")
    pid = int(show("MainPID"))
    time.sleep(20)
    run("ip", "address", "add", ADDRESS, "dev", "lo")
    client = Client(9797, ADDRESS)
    wait_for(lambda: client.status()["fleet"]["self"] == ADDRESS, "the host to find itself")
    client.wait_state("a", "warm")
    assert (client.status()["pid"], show("NRestarts")) == (pid, "0")


def test_the_name_is_set_after_the_start():
    CONFIG.write_text(f"[fleet]\nhosts = late\n{LOCAL}")
    systemctl("start", "warmwire")
    run("hostname", "late")
    wait_for(lambda: Client(9797).status()["fleet"]["self"] == "late", "the host to find itself")


def test_the_socket_takes_an_address_that_is_not_there_yet(cleanup):
    folder = Path("/etc/systemd/system/warmwire.socket.d")
    folder.mkdir()
    cleanup.callback(shutil.rmtree, folder)
    (folder / "late.conf").write_text(f"[Socket]\nListenStream=\nListenStream={ADDRESS}:9797\n")
    CONFIG.write_text(LOCAL)
    systemctl("daemon-reload")
    systemctl("start", "warmwire.socket")
    run("ip", "address", "add", ADDRESS, "dev", "lo")
    Client(9797, ADDRESS).wait_state("a", "warm")


def test_the_unit_keeps_trying_while_its_port_is_taken():
    CONFIG.write_text(LOCAL)
    with socket.create_server(("127.0.0.1", 9797)):
        systemctl("start", "warmwire", check=False)
        wait_for(lambda: int(show("NRestarts")) > 6, "more starts than the limit", pause=2)
    wait_for(lambda: show("ActiveState") == "active", "the service", pause=1)
