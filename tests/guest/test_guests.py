"""Boots a guest for each file in inside/, runs its tests there, and reports them one by one."""
import os
import platform
import re
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness.browser import Browser
from harness.client import value
from harness.daemon import IDLE
from harness.packages import next_release
from harness.support import BUILD, SOURCE, need, need_program, need_root, run

HERE = Path(__file__).parent

# Two e1000 ports on one cable. QEMU's monitor, which can pull it, is a serial port of the guest.
CABLE = """
    -netdev hubport,id=n0,hubid=1 -device e1000,netdev=n0,id=nic0,addr=0x10,romfile=
    -netdev hubport,id=n1,hubid=1 -device e1000,netdev=n1,id=nic1,addr=0x11,romfile=
    -monitor unix:{out}/monitor,server=on,wait=off
    -chardev socket,id=monitor,path={out}/monitor -device virtserialport,chardev=monitor,nr=1
""".replace("\n", " ")

# For each file: options of guest-run, and its environment.
GUESTS = {
    "test_rdma": ([], {"GUEST_QEMU": CABLE, "GUEST_MEM": "2G"}),
    "test_cable": (["--systemd"], {"GUEST_QEMU": CABLE}),
    "test_dpdk": (["--systemd"], {"GUEST_QEMU": f"-device intel-iommu,intremap=on {CABLE}",
                                  "GUEST_APPEND": "intel_iommu=on iommu=pt"}),
    "test_package": (["--systemd"], {}),
    "test_systemd": (["--systemd"], {"GUEST_CPUS": "4", "GUEST_APPEND": "isolcpus=2,3"}),
}


def cases_in(guest):
    found = re.findall(r"(?m)^(@pytest.mark.slow\n)?def (test_\w+)",
                       (HERE / "inside" / f"{guest}.py").read_text())
    return [pytest.param(guest, test, marks=[pytest.mark.slow] if slow else [])
            for slow, test in found]


def selected_in(guest, session):
    """What this run wants of the guest; its whole file, if that is only what it leaves behind."""
    file = HERE / "inside" / f"{guest}.py"
    wanted = [item.callspec.params for item in session.items
              if item.originalname == "test_in_guest"]
    return [f"{file}::{each['test']}" for each in wanted if each["guest"] == guest] or [file]


def boot(name, out, tests):
    options, environment = GUESTS[name]
    environment = {key: value.format(out=out) for key, value in environment.items()}
    result = run(HERE / "guest-run", *options, "env", f"WARMWIRE_BUILD={BUILD}",
                 f"PYTHONPATH={SOURCE / 'tests'}", "WARMWIRE_PATIENCE=240", "CI=true",
                 sys.executable, "-B", "-m", "pytest", "--assert=plain",
                 "--junitxml=/out/results.xml",
                 "-o", "junit_logging=system-out", *tests,
                 env={**os.environ, **environment, "GUEST_OUT": str(out)}, check=False,
                 timeout=None)
    assert (out / "results.xml").exists(), result.stdout + result.stderr
    return list(ElementTree.parse(out / "results.xml").iter("testcase"))


@pytest.fixture(scope="session")
def booted(request, tmp_path_factory):
    """Gives a guest's folder /out and its test cases. It is booted once, whatever comes of that."""
    folders, cases = {}, {}

    def outcome(guest):
        need_root()
        need(platform.machine() == "x86_64", "an x86-64 host")
        need_program("qemu-system-x86_64")
        if guest not in folders:
            out = folders[guest] = tmp_path_factory.mktemp("out")
            if guest == "test_package":
                package = request.getfixturevalue("base_package").files["warmwire"]
                next_release(shutil.copy(package, out / "first.deb"), out)
            cases[guest] = boot(guest, out, selected_in(guest, request.session))
        return folders[guest], cases.get(guest, [])
    return outcome


@pytest.mark.parametrize("guest, test", [test for guest in GUESTS for test in cases_in(guest)])
def test_in_guest(booted, guest, test):
    cases = [case for case in booted(guest)[1] if case.get("name").split("[")[0] == test]
    assert cases, "the guest did not get as far as this test"
    for case in cases:
        if any(part.tag in ("failure", "error", "skipped") for part in case):
            pytest.fail("\n".join(case.itertext()), pytrace=False)


def test_rdma_results_show_in_the_page(booted, start, tmp_path):
    """The guest has left a store, in which one cell crossed its cable and one did not."""
    daemon = start(IDLE, state=booted("test_rdma")[0] / "crossed")
    (sweep,) = daemon.listed()
    with Browser(tmp_path) as page, page.visit():
        page.open(daemon, f"sweep?id={sweep['id']}")
        page.wait_text("Cells", "#cells")
        crossed, inside = page.rows("#cells")
        assert crossed["Cell"].endswith(" rdma") and crossed["Wire"] == "✓ crossed\nat 1 Gbit/s"
        assert inside["Wire"] == "✕ not crossed" and "invalid" in inside["Verdict"]
        assert page.lines()["median"] == [
            [value(daemon.result(sweep["id"])["cells"][0], "throughput_bps"), 0]]
