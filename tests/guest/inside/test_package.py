"""The base package through its life, under a real systemd."""
from pathlib import Path

from harness.client import Client
from harness.daemon import section
from harness.support import run
from harness.system import assert_guest, systemctl

CONFIG = Path("/etc/warmwire/warmwire.conf")


def dpkg(*arguments):
    run("dpkg", "--no-triggers", "--force-confold", *arguments)


def forget_file_lists():
    """dpkg would read one for each of the host's packages, which takes a minute in a guest."""
    database = Path("/var/lib/dpkg")
    status = (database / "status").read_bytes()
    run("mount", "-t", "tmpfs", "dpkg", database)
    for folder in ("info", "updates", "triggers"):
        (database / folder).mkdir()
    (database / "info/format").write_text("1\n")
    (database / "status").write_bytes(status)


def test_it_starts_and_an_upgrade_keeps_config_and_store():
    assert_guest()
    # A container's image has this, to forbid services.
    Path("/usr/sbin/policy-rc.d").unlink(missing_ok=True)
    forget_file_lists()
    client = Client(9797)
    dpkg("--install", "/out/first.deb")
    client.wait_metric("path_received_bytes_total", 1, path="loop-tcp")
    assert systemctl("is-enabled", "warmwire").stdout.strip() == "enabled"
    assert "loop-udp" in run("/usr/bin/warmwire", "status").stdout

    config = section("mine", "udp", rate="1M")
    CONFIG.write_text(config)
    systemctl("reload", "warmwire")
    client.wait_state("mine", "warm")
    sweep_id = client.sweep(name="kept", rate="1M", duration="1s")["id"]
    sweep, before = client.result(sweep_id), client.status()["pid"]

    dpkg("--install", "/out/next.deb")
    client.wait_state("mine", "warm")
    assert client.status()["pid"] != before
    assert CONFIG.read_text() == config
    assert client.result(sweep_id) == sweep

    dpkg("--remove", "warmwire")
    assert systemctl("is-active", "warmwire", check=False).returncode != 0
    assert CONFIG.exists() and Path("/var/lib/warmwire/warmwire.db").exists()
