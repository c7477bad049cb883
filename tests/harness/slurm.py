"""A real Slurm with the shipped hooks, each of whose nodes is a network namespace."""
import os

from harness.support import BUILD, SOURCE, Process, children_of, need_program, run, wait_for

SCRIPTS = SOURCE / "etc/slurm"


class Slurm:
    path = f"/run/slurm/bin:/usr/local/bin:{os.environ['PATH']}"

    def __init__(self, folder, cleanup, nodes, variables):
        """`nodes` has a namespace for each name, and `folder` a file "hosts" that resolves them.

        The hooks and the user both get the `variables`.
        """
        need_program("slurmctld")
        self.folder, self.variables = folder, variables
        (folder / "munge.key").write_bytes(os.urandom(128))
        (folder / "defaults").write_text("".join(f"{key}={value}\n"
                                                 for key, value in variables.items()))
        # "ip netns exec" would hide /sys/fs/cgroup, which slurmd looks for.
        keepers = [cleanup.enter_context(Process(
            "nsenter", f"--net=/run/netns/{namespace.name}", "unshare", "--uts", "--mount", "--pid",
            "--fork", "--kill-child", "--mount-proc", SOURCE / "tests/fleet/slurm-up", folder,
            SCRIPTS, BUILD / "warmwire", name, *nodes)) for name, namespace in nodes.items()]
        wait_for(lambda: all((folder / f"started-{name}").exists() for name in nodes), "Slurm")
        (self.first,) = children_of(keepers[0].pid)
        self.wait_nodes(*["idle"] * len(nodes))

    def run(self, *command, **options):
        """On the first node."""
        environment = {**os.environ, **self.variables, "SLURM_CONF": "/run/slurm/slurm.conf",
                       "PATH": self.path}
        return run("nsenter", "--net", "--uts", "--mount", "--pid", f"--target={self.first}",
                   "env", "-C", self.folder, *command, env=environment, **options).stdout.strip()

    def states(self):
        return self.run("sinfo", "-Nho", "%T", check=False).split()

    def wait_nodes(self, *states):
        wait_for(lambda: self.states() == list(states), states, pause=0.3)
