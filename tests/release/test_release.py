"""What is checked before a release. Each test builds everything again, and takes minutes."""
import re

import pytest

from harness.packages import JOBS, Packages, build, unpack_tarball
from harness.support import BUILD, SOURCE, need, need_program, run

ARM64_LIBRARIES = ("libc6-dev libsystemd-dev libmicrohttpd-dev libjson-c-dev zlib1g-dev libmnl-dev "
                   "libcurl4-openssl-dev libsqlite3-dev libgnutls28-dev").split()


def need_cuda():
    need((BUILD / "warmwire-gpu.so").exists(), "the CUDA toolkit")


@pytest.mark.parametrize("way", ["with", "without"])
def test_distcheck(tmp_path, way):
    if way == "with":
        need_cuda()
    source = unpack_tarball(tmp_path)
    build("./configure", cwd=source)
    options = " ".join(f"--{way}-{part}" for part in ("rdma", "ofi", "dpdk", "cuda"))
    result = build("make", JOBS, "distcheck", f"DISTCHECK_CONFIGURE_FLAGS={options}", cwd=source)
    assert "ready for distribution" in result.stdout and " passed" in result.stdout


def test_each_optional_part_is_a_package_of_its_own(tmp_path):
    need_cuda()
    packages = Packages(tmp_path, "pkg.warmwire.cuda")
    assert sorted(packages.files) == ["warmwire", "warmwire-cuda", "warmwire-dpdk", "warmwire-ofi",
                                      "warmwire-rdma"]
    assert "E: " not in packages.lint()
    assert not re.search("librte|verbs|rdmacm|fabric|cuda", packages.depends("warmwire"))
    assert "librdmacm" in packages.depends("warmwire-rdma")
    assert "libfabric" in packages.depends("warmwire-ofi")
    drivers = re.findall(r"librte-(?:net|mempool-ring)[\w-]+", packages.depends("warmwire-dpdk"))
    assert len(drivers) >= 2 and run("apt-cache", "show", *drivers).stdout


def clone(folder):
    need((SOURCE / ".git").exists(), "a git checkout")
    run("git", "clone", SOURCE.as_uri(), folder / "clone")
    build("autoreconf", "--install", cwd=folder / "clone")
    return folder / "clone"


@pytest.mark.parametrize("obtain", [unpack_tarball, clone])
def test_what_is_installed_runs_without_its_source(tmp_path, obtain):
    source, prefix = obtain(tmp_path), tmp_path / "prefix"
    build("./configure", f"--prefix={prefix}", cwd=source)
    build("make", JOBS, "install", cwd=source)
    run("rm", "-rf", source)
    for config in ("etc/warmwire/warmwire.conf", "share/warmwire/etc/dpdk-memif.conf"):
        swept = run(prefix / "bin/warmwire", "sweep", "--standalone", "--config", prefix / config,
                    "--duration", "100ms", "--repeats", 1, "--format", "csv", cwd="/")
        assert len(swept.stdout.splitlines()) > 1


def arm64_root(folder):
    """Debian's arm64 libraries, unpacked apart: installing them would displace the host's."""
    for name in ("lists/partial", "cache/archives/partial", "root"):
        (folder / name).mkdir(parents=True)
    (folder / "status").touch()
    apt = ["apt-get", "-qq", "-y", "--no-install-recommends", *(f"-o{option}" for option in (
        f"Dir::State::lists={folder}/lists", f"Dir::State::status={folder}/status",
        f"Dir::Cache={folder}/cache", "APT::Architecture=arm64", "APT::Architectures=arm64",
        "APT::Sandbox::User=root"))]
    build(*apt, "update", cwd=folder)
    build(*apt, "--download-only", "install", *ARM64_LIBRARIES, cwd=folder)
    for package in (folder / "cache/archives").glob("*.deb"):
        run("dpkg", "--extract", package, folder / "root")
    # Some, such as libm.so, are absolute, and would lead out of it.
    for link in list((folder / "root/usr/lib/aarch64-linux-gnu").glob("*.so")):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(folder / "root" / target.relative_to("/"))
    return folder / "root"


def test_the_base_cross_compiles_for_arm64_and_reads_its_config(tmp_path):
    need_program("aarch64-linux-gnu-gcc")
    need_program("qemu-aarch64")
    source, root = unpack_tarball(tmp_path), arm64_root(tmp_path)
    build("./configure", "--host=aarch64-linux-gnu", "--enable-werror",
          f"CC=aarch64-linux-gnu-gcc --sysroot={root}", cwd=source, PKG_CONFIG_SYSROOT_DIR=root,
          PKG_CONFIG_LIBDIR=root / "usr/lib/aarch64-linux-gnu/pkgconfig")
    build("make", JOBS, cwd=source)
    checked = run("qemu-aarch64", "-L", root, source / "warmwired", "--check", "--config",
                  source / "etc/warmwire.conf")
    assert "has 2 paths" in checked.stdout
