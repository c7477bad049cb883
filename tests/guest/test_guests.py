"""Boots a guest for each file in inside/, runs its tests there, and reports them one by one."""
import os
import platform
import re
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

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


def names_in(name):
    return re.findall(r"(?m)^def (test_\w+)", (HERE / "inside" / f"{name}.py").read_text())


def boot(name, out):
    options, environment = GUESTS[name]
    environment = {key: value.format(out=out) for key, value in environment.items()}
    result = run(HERE / "guest-run", *options, "env", f"WARMWIRE_BUILD={BUILD}",
                 f"PYTHONPATH={SOURCE / 'tests'}", "WARMWIRE_PATIENCE=120", "CI=true",
                 sys.executable, "-B", "-m", "pytest", "--assert=plain",
                 "--junitxml=/out/results.xml",
                 "-o", "junit_logging=system-out", HERE / "inside" / f"{name}.py",
                 env={**os.environ, **environment, "GUEST_OUT": str(out)}, check=False, timeout=900)
    assert (out / "results.xml").exists(), result.stdout + result.stderr
    return list(ElementTree.parse(out / "results.xml").iter("testcase"))


@pytest.fixture(scope="session")
def results():
    return {}


@pytest.mark.parametrize("guest, test",
                         [(name, test) for name in GUESTS for test in names_in(name)])
def test_in_guest(request, results, tmp_path_factory, guest, test):
    need_root()
    need(platform.machine() == "x86_64", "an x86-64 host")
    need_program("qemu-system-x86_64")
    if guest not in results:
        results[guest] = []
        out = tmp_path_factory.mktemp("out")
        if guest == "test_package":
            package = request.getfixturevalue("base_package").files["warmwire"]
            next_release(shutil.copy(package, out / "first.deb"), out)
        results[guest] = boot(guest, out)
    cases = [case for case in results[guest] if case.get("name").split("[")[0] == test]
    assert cases, "the guest did not get as far as this test"
    for case in cases:
        if any(part.tag in ("failure", "error", "skipped") for part in case):
            pytest.fail("\n".join(case.itertext()), pytrace=False)
