"""Fixtures. Everything that one makes is gone when its test ends."""
import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness.cluster import Cluster
from harness.daemon import Daemon
from harness.fabric import Fabric
from harness.network import Link, Namespace
from harness.packages import Packages
from harness.support import BUILD, need_root


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith("release/"):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture(autouse=True)
def priority(request, cleanup):
    """Beside a spinning thread of a quiet test, a busy process of the host's gets 1% of the CPU."""
    if not any(map(request.node.get_closest_marker, ("quiet", "punctual"))):
        return
    with contextlib.suppress(OSError):
        before = os.getpriority(os.PRIO_PROCESS, 0)
        os.setpriority(os.PRIO_PROCESS, 0, -20)
        cleanup.callback(os.setpriority, os.PRIO_PROCESS, 0, before)
        # Where the kernel groups processes by session, only the group's weight counts outside it.
        # The file is empty for a process that is in no such group.
        group = Path("/proc/self/autogroup")
        if words := group.read_text().split():
            group.write_text("-20")
            cleanup.callback(group.write_text, words[-1])


@pytest.fixture
def start(tmp_path, cleanup):
    """Starts a daemon with the config given, and by default waits until it is ready."""
    def start_daemon(config=None, ready=True, parent=tmp_path, **options):
        daemon = cleanup.enter_context(Daemon(parent, config, **options))
        if ready:
            daemon.wait_ready()
        return daemon
    return start_daemon


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    from harness.browser import Browser  # Selenium takes long to load in a guest
    with Browser(tmp_path_factory.mktemp("downloads")) as browser:
        yield browser


@pytest.fixture
def page(chromium, start):
    """It asks for `start` so as to end before the daemon."""
    with chromium.visit():
        yield chromium


@pytest.fixture
def as_nobody(cleanup):
    """Options of `start` for a daemon without any privilege."""
    need_root()
    home = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
    home.chmod(0o777)
    for program in BUILD.glob("warmwire*"):
        shutil.copy(program, home)
    return {"parent": home, "build": home, "state": home / "state",
            "prefix": ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]}


@pytest.fixture
def namespace(cleanup):
    need_root()
    return lambda: cleanup.enter_context(Namespace())


@pytest.fixture
def link(namespace):
    """A veth pair between two new namespaces."""
    return Link(namespace(), namespace())


@pytest.fixture
def switched(namespace):
    """Likewise, with a switch in a third."""
    return Link(namespace(), namespace(), namespace())


@pytest.fixture
def cluster(tmp_path, cleanup):
    need_root()
    return lambda size, rails=1: Cluster(tmp_path, cleanup, size, rails)


@pytest.fixture
def fabric(tmp_path, cleanup):
    """Builds a leaf-spine fabric, of the sizes given."""
    need_root()
    return lambda folder=tmp_path, **sizes: Fabric(folder, cleanup, **sizes)


@pytest.fixture(scope="session")
def base_package(tmp_path_factory):
    """Built from the tarball, with nothing optional."""
    return Packages(tmp_path_factory.mktemp("package"), "pkg.warmwire.base", "noopt")
