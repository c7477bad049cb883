"""Certificates whose dates openssl has set."""
import time

import pytest

from harness.certificates import Authority
from harness.daemon import IDLE
from harness.support import BUILD, run, wait_for

PAST = ("20200101000000Z", "20210203040506Z")
FUTURE = ("20900101000000Z", "20910101000000Z")
LONG = ("20200101000000Z", "20910101000000Z")
END_OF_PAST, END_OF_LONG = 1612325106, 3818448000


def check(tmp_path, config):
    (tmp_path / "my.conf").write_text(config)
    return run(BUILD / "warmwired", "--check", "--config", tmp_path / "my.conf", check=False)


def expiry(daemon, key):
    return daemon.metrics()("certificate_expiry_timestamp_seconds", key=key)


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def config(authority):
    return f"[daemon]\n{authority.issue('127.0.0.1')}[fleet]\nca_file = {authority.file}\n{IDLE}"


@pytest.mark.parametrize("key, name, dates, cause", [
    ("tls_cert", "host.pem", PAST, "expired at 2021-02-03T04:05:06Z"),
    ("tls_cert", "host.pem", FUTURE, "is not valid until 2090-01-01T00:00:00Z"),
    ("ca_file", "ca.pem", PAST, "expired at 2021-02-03T04:05:06Z")])
def test_one_that_is_out_of_date_fails_a_check_and_a_reload_but_not_a_start(
        start, tmp_path, authority, config, key, name, dates, cause):
    cause = f"{key}: the certificate in {tmp_path / name} {cause}"
    running = start(config)
    before = expiry(running, key)
    assert check(tmp_path, config).returncode == 0
    authority.redate(tmp_path / name, *dates)
    result = check(tmp_path, config)
    assert result.returncode == 2 and cause in result.stderr
    running.reload(config)
    assert cause in running.status()["reload_error"] and expiry(running, key) == before

    daemon = start(config)
    assert expiry(daemon, key) == (END_OF_PAST if dates == PAST else END_OF_LONG)
    result = daemon.cli("check", check=False)
    assert result.returncode == 1 and cause in result.stdout
    assert cause in daemon.log() and cause in daemon.cli("status").stdout
    daemon.reload(config.replace("idle", "other"))
    assert daemon.path("other")

    authority.redate(tmp_path / name, *LONG)
    daemon.reload(config)
    assert expiry(daemon, key) == END_OF_LONG and daemon.cli("check").returncode == 0


@pytest.mark.parametrize("loaded, key, name", [
    ("ca.pem", "tls_cert", "host.pem"), ("host.pem", "ca_file", "ca.pem"),
    ("host.pem", "tls_cert", "host.pem")])
def test_one_that_has_expired_lets_no_other_in(start, tmp_path, authority, config, loaded, key,
                                               name):
    authority.redate(tmp_path / loaded, PAST[0], "20220101000000Z")
    daemon = start(config)
    before = expiry(daemon, key)
    authority.redate(tmp_path / name, *PAST)
    daemon.reload(config)
    assert expiry(daemon, key) == before
    assert f"{key}: the certificate in {tmp_path / name} expired" in daemon.status()["reload_error"]
    authority.redate(tmp_path / name, *LONG)
    daemon.reload(config)
    assert expiry(daemon, key) == END_OF_LONG


def test_only_the_authority_that_signed_counts_and_all_of_a_chain(tmp_path, authority, config):
    other = Authority(tmp_path, "other")
    bundle, host = tmp_path / "bundle.pem", tmp_path / "host.pem"
    config = config.replace(str(authority.file), str(bundle))
    for expired, status in ((other, 0), (authority, 2)):
        for each in (authority, other):
            each.redate(each.file, *(PAST if each is expired else LONG))
        bundle.write_text(other.file.read_text() + authority.file.read_text())
        assert check(tmp_path, config).returncode == status
        assert check(tmp_path, f"[fleet]\nca_file = {bundle}\n").returncode == 0
    host.write_text(host.read_text() + authority.file.read_text())
    assert "tls_cert: the certificate" in check(tmp_path, config).stderr


def test_one_that_expires_under_a_running_daemon_is_noticed(start, tmp_path, authority, config):
    soon = int(time.time()) + 2
    authority.redate(tmp_path / "host.pem", PAST[0],
                     time.strftime("%Y%m%d%H%M%SZ", time.gmtime(soon)))
    daemon = start(config)
    assert expiry(daemon, "tls_cert") == soon
    wait_for(lambda: "expired" in daemon.status()["fleet"].get("certificate_error", ""), "expiry")
    assert expiry(start(IDLE), "tls_cert") is None
