"""Other releases of Debian, each in a folder that is made once and kept."""
import contextlib
import os
import shutil
from pathlib import Path

from harness.packages import build
from harness.support import need_program, need_root, run

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "warmwire-roots"

VARIABLES = {"PATH": "/usr/lib/ccache:/usr/bin:/usr/sbin:/bin:/sbin", "HOME": "/root",
             "TMPDIR": "/tmp", "LC_ALL": "C.UTF-8"}

# Not chroot, in which nothing can make a user namespace or enter a mount namespace.
ENTER = """
    mount --bind "$0" "$0"
    cd "$0"
    for shared in dev proc sys; do mount --rbind /$shared $shared; done
    mount -t tmpfs -o mode=755 none run
    pivot_root . mnt
    umount --lazy /mnt
    cd "$1"
    shift
    exec "$@"
"""


class Root:
    def __init__(self, folder):
        self.folder = folder

    def path(self, inside):
        return self.folder / Path(inside).relative_to("/")

    def write(self, inside, text):
        self.path(inside).parent.mkdir(parents=True, exist_ok=True)
        self.path(inside).write_text(text)

    def prefix(self, cwd="/", **variables):
        settings = {**VARIABLES, **variables}
        return ["unshare", "--mount", "sh", "-ec", ENTER, self.folder, cwd,
                "env", *(f"{name}={value}" for name, value in settings.items())]

    def run(self, *command, cwd="/", check=True, **variables):
        return build(*self.prefix(cwd, **variables), *command, cwd="/", check=check)

    def install(self, *packages):
        self.run("apt-get", "update", "-qq")
        self.run("apt-get", "install", "-y", "-qq", "--no-install-recommends", *packages,
                 DEBIAN_FRONTEND="noninteractive")

    @contextlib.contextmanager
    def copy(self, folder):
        """A root that starts as this one, and keeps its changes in the folder."""
        upper, work, merged = (folder / name for name in ("upper", "work", "merged"))
        for each in (upper, work, merged):
            each.mkdir(mode=0o755)
        run("mount", "-t", "overlay", "none", merged,
            "-o", f"lowerdir={self.folder},upperdir={upper},workdir={work}")
        try:
            yield Root(merged)
        finally:
            run("umount", "--lazy", merged)


def settle(root):
    """It resolves and trusts what the host does, and its packages start no service."""
    shutil.copy("/etc/hosts", root.path("/etc"))
    if (trusted := Path("/usr/local/share/ca-certificates")).is_dir():
        shutil.copytree(trusted, root.path(trusted), dirs_exist_ok=True)
    root.write("/usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n")
    root.path("/usr/sbin/policy-rc.d").chmod(0o755)
    root.write("/etc/dpkg/dpkg.cfg.d/unsynced", "force-unsafe-io\n")


def debian(release):
    need_root()
    root = Root(CACHE / release)
    if not root.path("/ready").exists():
        need_program("debootstrap")
        shutil.rmtree(root.folder, ignore_errors=True)
        root.folder.mkdir(parents=True)
        build("debootstrap", "--variant=minbase", release, root.folder, cwd="/")
        settle(root)
        root.path("/ready").touch()
    return root
