"""Where things are, how to run them, and how to wait for them."""
import contextlib
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WARMWIRE_BUILD", SOURCE / "build"))

# Generous, because a wait that succeeds costs only what it needs.
PATIENCE = float(os.environ.get("WARMWIRE_PATIENCE", 45))

os.environ["PATH"] += ":/usr/sbin:/sbin"


def run(*command, check=True, timeout=4 * PATIENCE, **options):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            timeout=timeout, **options)
    assert not check or result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
    return result


def wait_for(condition, what, patience=PATIENCE, pause=0.05):
    """Returns the first true value of condition()."""
    deadline = time.monotonic() + patience
    while True:
        value = condition()
        if value:
            return value
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)


def need(present, what):
    """Skips the test, except in CI, which is meant to have everything but special hardware."""
    import pytest
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def need_root():
    need(os.geteuid() == 0, "root")


def need_dpdk():
    need((BUILD / "warmwire-dpdk").exists(), "a build with DPDK")


def need_program(name):
    need(shutil.which(name), name)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def usable_cpus():
    return sorted(os.sched_getaffinity(0))


def need_two_cpus():
    need(len(usable_cpus()) >= 2, "two CPUs")
    return usable_cpus()[:2]


def process_status(pid):
    """/proc/PID/status as a dict; empty once the process is gone."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {}
    return {key: value.strip() for key, value in (line.split(":", 1) for line in lines)}


def is_alive(pid):
    return not process_status(pid).get("State", "Z").startswith("Z")


def children_of(pid):
    everyone = (int(path.name) for path in Path("/proc").glob("[0-9]*"))
    return [child for child in everyone if process_status(child).get("PPid") == str(pid)]


@contextlib.contextmanager
def kept_off_its_cpu(pid, stopped=0.09, running=0.007):
    """Lets a process run only now and then, as a throttled cgroup would."""
    def throttle():
        with contextlib.suppress(ProcessLookupError):
            while not over.wait(running):
                os.kill(pid, signal.SIGSTOP)
                # A fixed period can fall into step with the echoes, which then all get through.
                over.wait(stopped * random.uniform(1, 1.4))
                os.kill(pid, signal.SIGCONT)

    over = threading.Event()
    thread = threading.Thread(target=throttle)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


def cpu_seconds(pid):
    """By the scheduler's own account, for the threads that the process has now."""
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def pss_bytes(pid):
    return 1024 * int(re.search(r"Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1])


def peak_bytes(pid):
    return 1024 * int(process_status(pid)["VmHWM"].split()[0])


class Process(subprocess.Popen):
    """A process that is ended when its `with` block is."""

    def __init__(self, *command, **options):
        super().__init__([str(word) for word in command], **options)

    def __exit__(self, *exception):
        self.kill()
        super().__exit__(*exception)
