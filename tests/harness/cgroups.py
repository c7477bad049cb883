"""A cgroup of the test's own, with the CPU controllers of either version."""
import secrets
from pathlib import Path

from harness.support import need, need_root, wait_for

TOP = Path("/sys/fs/cgroup")
UNIFIED = (TOP / "cgroup.controllers").exists()
JOIN = 'while [ "$1" != -- ]; do echo $$ >"$1/cgroup.procs"; shift; done; shift; exec "$@"'


def hierarchies():
    """Of version 1: the controllers of each, and this process's path in it."""
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {controllers: path for _, controllers, path in lines if controllers}


def mount_point(controllers):
    return TOP / controllers.removeprefix("name=")


def remove(folder):
    for child in [each for each in folder.iterdir() if each.is_dir()]:
        remove(child)
    wait_for(lambda: not (folder / "cgroup.procs").read_text(), f"{folder} to be empty")
    folder.rmdir()


class Cgroup:
    """What joins it stays under the test's limit of memory, if that has its own hierarchy."""

    def __init__(self, parent=None):
        need_root()
        if parent:
            self.parents = parent.folders
        elif UNIFIED:
            need("cpuset cpu" in (TOP / "cgroup.controllers").read_text(), "the CPU controllers")
            self.parents = {"cpu,cpuset": TOP}
        else:
            self.parents = {controllers: mount_point(controllers) / path[1:] for controllers, path
                            in hierarchies().items() if controllers != "memory"}
        name = f"wwtest-{secrets.token_hex(4)}"
        self.folders = {controllers: above / name for controllers, above in self.parents.items()}
        self.prefix = ("sh", "-ec", JOIN, "sh", *self.folders.values(), "--")

    def __enter__(self):
        for controllers, folder in self.folders.items():
            if UNIFIED:
                (folder.parent / "cgroup.subtree_control").write_text("+cpu +cpuset")
            folder.mkdir()
            for name in ("cpuset.cpus", "cpuset.mems") if controllers == "cpuset" else ():
                (folder / name).write_text((folder.parent / name).read_text())
        return self

    def __exit__(self, *exception):
        for folder in self.folders.values():
            remove(folder)

    def file(self, name):
        return next(folder / name for controllers, folder in self.folders.items()
                    if name.split(".")[0] in controllers.split(","))

    def limit(self, cpus):
        """None lifts the quota."""
        if UNIFIED:
            self.file("cpu.max").write_text(f"{round(cpus * 1e5) if cpus else 'max'} 100000")
        else:
            self.file("cpu.cfs_quota_us").write_text(str(round(cpus * 1e5) if cpus else -1))

    def confine(self, *cpus):
        self.file("cpuset.cpus").write_text(",".join(map(str, cpus)))

    def take_precedence(self):
        """A group competes by its own weight, whatever the priority of its tasks."""
        name, weight = ("cpu.weight", 10000) if UNIFIED else ("cpu.shares", 102400)
        self.file(name).write_text(str(weight))
