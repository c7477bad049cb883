"""The tarball, and what is built from it outside the checkout."""
import os

from harness.support import BUILD, SOURCE, need_program, run

JOBS = f"-j{os.cpu_count()}"


def build(*command, cwd, check=True, **variables):
    """Without the settings of the make that runs the tests."""
    inherited = ("MAKE", "MFLAGS", "WARMWIRE_BUILD", "PYTHONPATH", "PYTEST_FLAGS", "SUITES")
    environment = {name: value for name, value in os.environ.items()
                   if not name.startswith(inherited)}
    return run(*command, cwd=cwd, check=check, env={**environment, **variables}, timeout=3600)


def unpack_tarball(folder):
    name = "warmwire-" + run(BUILD / "warmwired", "--version").stdout.split()[1]
    # Suites run side by side, and there is one tarball.
    build("flock", BUILD, "sh", "-c", 'make dist && tar -xf "$0.tar.gz" -C "$1"', name, folder,
          cwd=BUILD)
    return folder / name


def build_commit(commit, folder, *options):
    """Leaves the programs in the folder. The options are for configure."""
    run("git", "-C", SOURCE, "archive", "--output", folder / "source.tar", commit)
    run("tar", "-xf", "source.tar", cwd=folder)
    build("autoreconf", "--install", cwd=folder)
    build("./configure", *options, cwd=folder)
    build("make", JOBS, cwd=folder)


class Packages:
    def __init__(self, folder, profiles, options=""):
        need_program("dh")
        source = unpack_tarball(folder)
        build("dpkg-buildpackage", "--build=binary", "--no-sign", JOBS, cwd=source,
              DEB_BUILD_PROFILES=profiles, DEB_BUILD_OPTIONS=f"noautodbgsym terse {options}")
        self.build = source / "debian/build"
        self.files = {file.name.split("_")[0]: file for file in folder.glob("*.deb")}

    def depends(self, name):
        return run("dpkg-deb", "--field", self.files[name], "Depends").stdout

    def lint(self):
        need_program("lintian")
        return run("lintian", "--allow-root", "--fail-on", "error", *self.files.values(),
                   timeout=900).stdout


def next_release(package, folder):
    """The same programs under a later version, with a sample config that has changed."""
    root = folder / "root"
    run("dpkg-deb", "--raw-extract", package, root)
    run("sed", "-i", "/^Version:/s/$/+1/", root / "DEBIAN/control")
    with (root / "etc/warmwire/warmwire.conf").open("a") as sample:
        sample.write("# New in this release.\n")
    run("dpkg-deb", "--build", "-Znone", root, folder / "next.deb")
