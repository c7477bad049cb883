"""The image, and machines of namespaces in which podman or a kubelet leaves the host as it is."""
import contextlib
import os
import shutil
import subprocess

from harness import roots
from harness.cgroups import UNIFIED, Cgroup, hierarchies, mount_point
from harness.packages import build
from harness.support import SOURCE, Process, children_of, need, need_program, run

CACHE = roots.CACHE.with_name("warmwire-containers")
IMAGE = "localhost/warmwire:test"

# podman's own are higher than root may be allowed to ask for.
LIMITS = ("--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096")

# A runtime finds its folders empty, and the machine's cgroup at the top of each hierarchy.
BOOT = """
    mount --bind "$0/lib" /var/lib
    mount --bind "$0/log" /var/log
    mount -t tmpfs -o mode=755 none /dev/shm
    mount -t tmpfs -o mode=755 none /mnt
    mkdir -p /run/netns /mnt/netns
    mount --rbind /run/netns /mnt/netns
    mount --no-mtab --move /mnt /run
    umount --recursive /sys/fs/cgroup
    mount -t tmpfs -o mode=755 none /sys/fs/cgroup
    {cgroups}
    mount --make-rshared /
    echo up
    while :; do sleep 1000 & wait; done
"""


def conda(name, *packages):
    """The folder of these programs of conda-forge, which are installed once."""
    prefix = CACHE / name
    if not (prefix / "ready").exists():
        need_program("micromamba")
        build("micromamba", "create", "-q", "-y", "-p", prefix, "--override-channels",
              "-c", "conda-forge", *packages, cwd="/")
        (prefix / "ready").touch()
    return prefix / "bin"


def mount_cgroups(controllers, *options):
    point = mount_point(controllers)
    kind = ["none"] if controllers.startswith("name=") else []
    return f"mkdir {point}; mount -t cgroup -o {','.join([*kind, controllers, *options])} c {point}"


class Machine:
    """All that runs in it ends with it. The folder has its /var/lib and /var/log."""

    def __init__(self, folder, network=None):
        need(not UNIFIED, "cgroups of version 1")
        self.folder, self.network, self.cleanup = folder, network, contextlib.ExitStack()
        self.tools = conda("podman", "podman")

    def __enter__(self):
        with self.cleanup as cleanup:
            self.boot(cleanup)
            self.cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception):
        self.cleanup.close()

    def boot(self, cleanup):
        self.cgroup = cleanup.enter_context(Cgroup())
        self.cgroup.take_precedence()
        for name in ("lib/.config/containers", "log"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        shutil.copy(self.tools.parent / "etc/containers/policy.json",
                    self.folder / "lib/.config/containers")
        mounts = (mount_cgroups(each) for each in hierarchies() if each in self.cgroup.folders)
        network = ["nsenter", f"--net=/run/netns/{self.network.name}"] if self.network else []
        first = cleanup.enter_context(Process(
            *self.cgroup.prefix, *network, "unshare", "--mount", "--uts", "--ipc", "--cgroup",
            "--pid", "--mount-proc", "--kill-child", "sh", "-ec",
            BOOT.format(cgroups="\n".join(mounts)), self.folder, stdout=subprocess.PIPE))
        assert first.stdout.readline() == b"up\n"
        self.prefix = (*self.cgroup.prefix, "nsenter", "--all", "-t", *children_of(first.pid),
                       "env", "HOME=/var/lib", f"PATH={self.tools}:{os.environ['PATH']}")

    def run(self, *command, **options):
        return run(*self.prefix, *command, **options)

    def spawn(self, name, *command):
        with (self.folder / f"log/{name}.log").open("w") as log:
            self.cleanup.enter_context(Process(*self.prefix, *command, stdout=log, stderr=log))

    def podman(self, *arguments, **options):
        return self.run("podman", "--cgroup-manager=cgroupfs", "--events-backend=none",
                        "--runtime", self.tools / "runc", "--conmon", self.tools / "conmon",
                        *arguments, **options)


def builder():
    """Its images are kept, so that only the layers that have changed are built again."""
    return Machine(CACHE / "builder")


def build_image(machine):
    """No registry is asked: the base is a Debian root from debootstrap."""
    base = "localhost/debian:bookworm"
    if machine.podman("image", "exists", base, check=False).returncode:
        archive = machine.folder / "base.tar"
        run("tar", "-cf", archive, "--exclude=*.deb", "-C", roots.debian("bookworm").folder, ".")
        machine.podman("import", archive, base)
        archive.unlink()
    machine.podman("build", "--pull=never", "--network=host", "--tag", IMAGE,
                   "--build-arg", f"BASE={base}", "--build-arg", "DEB_BUILD_OPTIONS=noopt",
                   *LIMITS, SOURCE, timeout=3600)
