"""The DPDK worker compiles against the oldest DPDK that configure takes, and against the newest.

No Debian has either, so WARMWIRE_DPDK_GIT names a clone of DPDK, with its tags.
"""
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness.packages import JOBS, build, unpack_tarball
from harness.support import need, need_program, run

CLONE = os.environ.get("WARMWIRE_DPDK_GIT")


def newest_tag():
    return max(re.findall(r"^v\d\d\.\d\d$", run("git", "-C", CLONE, "tag").stdout, re.M))


def install_headers(tag, folder):
    """With the files of pkg-config. Building the libraries too would take ten times as long."""
    source, prefix = folder / "dpdk", folder / "prefix"
    source.mkdir()
    run("git", "-C", CLONE, "archive", "--output", folder / "dpdk.tar", tag)
    run("tar", "-xf", folder / "dpdk.tar", "-C", source)
    build("meson", "setup", "build", f"--prefix={prefix}", "--libdir=lib", "-Dplatform=generic",
          "-Dtests=false", "-Denable_drivers=net/memif", cwd=source,
          PATH="/usr/bin:/bin")  # Debian's Python has the elftools
    installed = json.loads(build("meson", "introspect", "--installed", "build", cwd=source).stdout)
    for file, target in installed.items():
        if file.endswith((".h", ".pc")):
            Path(target).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, target)
    return prefix


@pytest.mark.parametrize("age", ["oldest", "newest"])
def test_the_worker_compiles_without_a_warning(tmp_path, age):
    need(CLONE, "a clone of DPDK in WARMWIRE_DPDK_GIT")
    need_program("meson")
    prefix = install_headers("v21.11" if age == "oldest" else newest_tag(), tmp_path)
    source = unpack_tarball(tmp_path)
    build("./configure", "--with-dpdk", "--without-cuda", "--enable-werror", cwd=source,
          PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
    files = sorted((source / "transports/dpdk").glob("*.c"))
    build("make", JOBS, *(f"transports/dpdk/warmwire_dpdk-{file.stem}.o" for file in files),
          cwd=source)
    assert f"-isystem {prefix}/include" in (source / "Makefile").read_text()
