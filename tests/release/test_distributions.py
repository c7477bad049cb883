"""Older and newer distributions than the one that runs the tests.

Debian 11 has libraries as old as those of RHEL 9, Ubuntu 22.04 and SLES 15, and Debian 13 newer
ones than Ubuntu 24.04. dnf, zypper and rpmbuild are real, but run on Debian 13, and their
repository is made here of empty packages.
"""
import functools
import re
import shutil
from pathlib import Path

import pytest

from harness.daemon import Daemon
from harness.packages import JOBS, build, unpack_tarball
from harness.roots import debian
from harness.support import need_program, run

OLDEST, NEWEST = "bullseye", "trixie"

TO_TEST = """libcmocka-dev python3-pytest python3-jsonschema python3-yaml python3-junitparser
    python3-selenium chromium chromium-driver fonts-dejavu-core prometheus iperf3 nftables ethtool
    procps util-linux mount e2fsprogs openssl systemd dbus dpdk-dev slurmctld slurmd slurm-client
    munge clang debhelper build-essential lintian man-db netbase ccache ca-certificates""".split()
ALSO = {OLDEST: [], NEWEST: "libclang-rt-dev rpm file dnf zypper createrepo-c".split()}

BEYOND_ITS_TOOLS = {NEWEST: (), OLDEST: (
    # The rules need a later Prometheus.
    "test_alerts.py", "test_prometheus.py", "listed_drawn_and_charted", "test_prometheus_finds",
    "test_the_base_unit_is_hardened",  # systemd-analyze cannot score a unit that is not installed
    "test_a_nic_is_asked_once",  # iproute2 has no dcb
    "test_a_real_client_and_its_server_agree")}  # iperf 3.9 never ends with both -R and -n

# By name, with what each provides. There is no DPDK.
REPOSITORY = {
    **{name: name for name in "gcc make autoconf automake glibc-devel rpm-build".split()},
    "curl-minimal": "curl", "pkgconf-pkg-config": "pkgconfig", "iproute-tc": "/usr/sbin/tc",
    "systemd-rpm-macros": "systemd-rpm-macros",
    "rdma-core-devel": "pkgconfig(libibverbs) pkgconfig(librdmacm)",
    **{f"{name}-devel": f"pkgconfig({name})" for name in
       "libsystemd libmicrohttpd json-c zlib libcurl libmnl sqlite3 gnutls libfabric".split()}}
WITH_DPDK = {**REPOSITORY, "dpdk-devel": "pkgconfig(libdpdk)"}

RELEASES = {"dnf": 'ID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="9.4"\n',
            "zypper": 'ID="sles"\nID_LIKE="suse"\nVERSION_ID="15.6"\n'}
REPOSITORY_FILES = {"dnf": "/etc/yum.repos.d/made.repo", "zypper": "/etc/zypp/repos.d/made.repo"}

# Debian's systemd has no macros for rpm.
MACROS = """%_unitdir /usr/lib/systemd/system
%systemd_post() echo post %*
%systemd_preun() echo preun %*
%systemd_postun_with_restart() echo restart %*
"""


def bootstrap(root, step, check=True):
    return root.run("./bootstrap", step, cwd="/src", check=check, CFLAGS="-O0")


def left_out(result):
    return dict(re.findall(r"^bootstrap: left out (.*?): (.*)", result.stderr, re.M))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A release's root, with today's source built in /src, and what ./bootstrap said."""
    @functools.cache
    def build_in(release):
        root = debian(release)
        root.install(*TO_TEST, *ALSO[release])
        shutil.rmtree(root.path("/src"), ignore_errors=True)
        shutil.move(unpack_tarball(tmp_path_factory.mktemp(release)), root.path("/src"))
        root.path("/src/configure").unlink()  # as in a clone, so that its own autoconf runs
        return root, bootstrap(root, "build")
    return build_in


def test_the_oldest_builds_all_but_dpdk_and_says_why(built):
    root, said = built(OLDEST)
    assert "warning:" not in said.stderr
    assert sorted(left_out(said)) == ["DPDK", "the GPU module"]
    assert re.search(r">= 21\.11, .* finds 20\.11", left_out(said)["DPDK"])
    assert root.path("/src/build/warmwire-rdma").exists()


def test_the_newest_builds_all_but_the_gpu_module_and_fetches_nothing(built):
    root, said = built(NEWEST)
    assert "warning:" not in said.stderr and "fetching" not in said.stderr
    assert list(left_out(said)) == ["the GPU module"]
    assert root.path("/src/build/warmwire-dpdk").exists()


@pytest.mark.parametrize("release", [OLDEST, NEWEST])
@pytest.mark.parametrize("suites, markers", [
    pytest.param("system fleet", "quiet", marks=pytest.mark.quiet),
    ("system", "not quiet"), ("compatibility fleet stress packaging", "not quiet")])
def test_the_tests_that_need_no_guest_pass(built, release, suites, markers):
    root, _ = built(release)
    chosen = " and ".join(f"not {name}" for name in BEYOND_ITS_TOOLS[release])
    checked = root.run("make", "-s", JOBS, "check", f"SUITES={suites}",
                       f"PYTEST_FLAGS=-m '{markers}' -k '{chosen}'", cwd="/src/build")
    assert " passed" in checked.stdout


def pose_as_rpm_host(root, manager, packages):
    root.path("/etc/os-release").unlink()
    root.write("/etc/os-release", RELEASES[manager])
    root.write("/usr/lib/rpm/macros.d/macros.systemd", MACROS)
    shutil.rmtree(root.path("/usr/share/javascript/chart.js"))
    root.write("/made.spec", "Name: made\nVersion: 1\nRelease: 1\nSummary: -\nLicense: -\n"
               "BuildArch: noarch\n%description\n" + "".join(
                   f"%package -n {name}\nSummary: -\nProvides: {provided}\n"
                   f"%description -n {name}\n%files -n {name}\n"
                   for name, provided in packages.items()))
    root.run("rpmbuild", "-bb", "--define", "_rpmdir /made", "/made.spec")
    root.run("createrepo_c", "/made")
    root.write(REPOSITORY_FILES[manager],
               "[made]\nname=made\nbaseurl=file:///made\nenabled=1\ngpgcheck=0\n")


@pytest.fixture
def rpm_host(built, tmp_path, cleanup):
    def make(manager, packages):
        root = cleanup.enter_context(built(NEWEST)[0].copy(tmp_path))
        pose_as_rpm_host(root, manager, packages)
        return root
    return make


def installed(root):
    return set(root.run("rpm", "--query", "--all", "--queryformat", "%{NAME} ").stdout.split())


@pytest.mark.parametrize("manager", RELEASES)
def test_bootstrap_installs_what_the_repository_has_and_names_what_it_lacks(rpm_host, manager):
    root = rpm_host(manager, REPOSITORY)
    said = bootstrap(root, "build")
    assert installed(root) == set(REPOSITORY) - {"rpm-build", "systemd-rpm-macros"}
    assert re.findall("going on without (.*)", said.stderr) == ["pkgconfig(libdpdk)", "npm"]
    assert "npm pack chart.js@3" in said.stderr and "Chart.js 3" in left_out(said)["the charts"]


@pytest.mark.parametrize("manager, hint", [("dnf", "crb"), ("zypper", "Development Tools")])
def test_bootstrap_stops_without_a_library_that_the_daemon_needs(rpm_host, manager, hint):
    root = rpm_host(manager, {name: provided for name, provided in WITH_DPDK.items()
                              if name != "libmnl-devel"})
    said = bootstrap(root, "build", check=False)
    assert said.returncode == 1 and hint in said.stderr and "building" not in said.stderr
    assert re.search(r"cannot go on without: .*pkgconfig\(libmnl\)", said.stderr)


def test_bootstrap_refuses_a_chart_js_that_is_not_the_published_one(rpm_host):
    root = rpm_host("dnf", WITH_DPDK)
    root.write("/src/build/chart.js-3.9.1.tgz", "something else")
    said = bootstrap(root, "build", check=False)
    assert said.returncode == 1 and "wrong checksum" in said.stderr


def test_the_rpms_are_split_as_the_debs_are_and_their_daemon_runs_a_sweep(rpm_host):
    need_program("npm")
    root = rpm_host("dnf", WITH_DPDK)
    build("npm", "pack", "chart.js@3.9.1", cwd=root.path("/src/build"))
    files = {re.search(r"/(warmwire[a-z-]*)-\d", file)[1]: file
             for file in bootstrap(root, "packages").stdout.split() if file.endswith(".rpm")}
    assert sorted(files) == ["warmwire", "warmwire-dpdk", "warmwire-ofi", "warmwire-rdma"]

    def query(name, what):
        return root.run("rpm", "--query", "--package", what, files[name]).stdout

    assert not re.search("librte|verbs|rdmacm|fabric|cuda", query("warmwire", "--requires"))
    assert query("warmwire", "--configfiles").split() == ["/etc/warmwire/warmwire.conf"]
    for part, library in (("rdma", "librdmacm"), ("ofi", "libfabric"), ("dpdk", "librte_eal")):
        assert library in query(f"warmwire-{part}", "--requires")
        assert f"/usr/libexec/warmwire/warmwire-{part}" in query(f"warmwire-{part}", "--list")

    # The libraries are dpkg's, of which rpm knows nothing.
    assert "post warmwire.service" in root.run("rpm", "-i", "--nodeps", *files.values()).stdout
    published = run("tar", "-xzOf", root.path("/src/build/chart.js-3.9.1.tgz"),
                    "package/dist/chart.min.js").stdout
    shutil.rmtree(root.path("/src"))
    with Daemon(root.folder, prefix=root.prefix(), build=Path("/usr/sbin"),
                state="/state") as daemon:
        daemon.wait_ready()
        cells = daemon.sweep(rate="10M")["cells"]
        assert len(cells) == 2 and all(cell["measures"]["throughput_bps"]["n"] for cell in cells)
        assert daemon.request("GET", "/web/chart.js").body.decode() == published
    root.run("rpm", "--erase", *files)
    assert not root.path("/usr/libexec/warmwire").exists()
