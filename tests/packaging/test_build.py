"""What the programs link, and a build with nothing optional."""
import re

from harness.daemon import section
from harness.support import BUILD, need_program, run


def test_the_daemon_and_the_client_need_no_optional_library():
    for program in ("warmwired", "warmwire", "warmwire-socket", "warmwire-probe"):
        assert not re.search("librte|verbs|rdmacm|libfabric|libcu[dbf]",
                             run("ldd", BUILD / program).stdout)


def test_the_base_unit_is_hardened():
    need_program("systemd-analyze")
    scored = run("systemd-analyze", "security", "--offline=true", BUILD / "units/warmwire.service")
    assert float(re.search(r"exposure level for \S+: ([\d.]+)", scored.stdout)[1]) <= 3.0


def test_the_gpu_drop_in_waits_for_a_unit_that_makes_the_device_nodes():
    need_program("systemd-analyze")
    (drop_in,) = (BUILD / "staged").rglob("gpu.conf")
    (unit,) = (BUILD / "staged").rglob("warmwire-gpu.service")
    assert re.findall(rf"^(\w+)=.*{unit.name}", drop_in.read_text(), re.M) == ["Wants", "After"]
    assert unit.name not in run("systemd-analyze", "verify", unit).stderr


def test_no_stand_in_is_installed():
    installed = [path.name for path in (BUILD / "staged").rglob("*.so")]
    assert (BUILD / "staged").exists() and set(installed) <= {"warmwire-gpu.so"}


def test_the_base_package_passes_lintian_and_needs_no_optional_library(base_package):
    assert list(base_package.files) == ["warmwire"]
    assert "E: " not in base_package.lint()
    assert not re.search("librte|verbs|rdmacm|cuda", base_package.depends("warmwire"))


def test_removal_stops_every_unit_and_an_upgrade_only_the_service(base_package):
    def units(script, action):
        text = run("dpkg-deb", "--info", base_package.files["warmwire"], script).stdout
        lines = re.findall(rf"deb-systemd-invoke {re.escape(action)} (.*)", text)
        return set(re.findall(r"warmwire[\w.-]*", " ".join(lines)))

    assert units("prerm", "stop") == {"warmwire.service", "warmwire.socket",
                                      "warmwire-loopback.service"}
    assert units("postinst", "$_dh_action") == {"warmwire.service"}


def test_without_the_optional_parts_only_their_paths_fail(start, base_package):
    daemon = start(section("gpu", "tcp", workload="gemm") + section("plain", "tcp")
                   + section("dpdk", "dpdk", tx_device="net_memif", rx_device="net_memif"),
                   build=base_package.build, ready=False)
    assert "no GPU support" in daemon.wait_state("gpu", "failed")["error"]
    assert "not built" in daemon.wait_state("dpdk", "failed")["error"]
    daemon.wait_state("plain", "warm")
    doctor = run(base_package.build / "warmwire", "doctor", "--gpu", check=False)
    assert "no GPU support" in doctor.stdout
