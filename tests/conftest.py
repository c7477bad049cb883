"""Fixtures. Everything that one makes is gone when its test ends."""
import contextlib
import os

import pytest

from harness.daemon import Daemon
from harness.network import Link, Namespace
from harness.support import need_root

# Other people's captures of real hardware are not ours to ship.
collect_ignore = [] if os.environ.get("WARMWIRE_CAPTURES") else ["system/test_captures.py"]


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def start(tmp_path, cleanup):
    """Starts a daemon with the config given, and by default waits until it is ready."""
    def start_daemon(config=None, ready=True, **options):
        daemon = cleanup.enter_context(Daemon(tmp_path, config, **options))
        if ready:
            daemon.wait_ready()
        return daemon
    return start_daemon


@pytest.fixture
def namespace(cleanup):
    need_root()
    return lambda: cleanup.enter_context(Namespace())


@pytest.fixture
def link(namespace):
    """A veth pair between two new namespaces."""
    return Link(namespace(), namespace())
