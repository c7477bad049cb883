"""A real daemon, run from the build tree."""
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.client import Client
from harness.support import BUILD, PATIENCE, children_of, is_alive, process_status, wait_for


def section(name, transport, **keys):
    lines = [f"[path {name}]", f"transport = {transport}"]
    return "\n".join(lines + [f"{key} = {value}" for key, value in keys.items()]) + "\n"


def schedule(name, **keys):
    keys = {"rate": "10M", "duration": "50ms", "warmup": 0, "repeats": 1, **keys}
    return f"[sweep {name}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())


IDLE = section("idle", "udp", warm="no")


def settled_counts(daemon):
    """Rests the path "a" behind a sweep of "idle", so that its totals are final."""
    daemon.submit(path="idle", rate="1k", duration="1h", repeats=1)
    daemon.wait_state("idle", "sweeping")
    metrics = daemon.metrics()
    return {name: metrics(f"path_{name}_messages_total", path="a")
            for name in ("sent", "received", "lost", "late", "reordered", "duplicate", "corrupt")}


class Daemon(Client):
    def __init__(self, parent, config=None, listen="127.0.0.1:0", prefix=(), build=BUILD,
                 state=None):
        self.directory = Path(tempfile.mkdtemp(dir=parent))
        self.directory.chmod(0o755)
        self.config_file = self.directory / "warmwire.conf"
        self.log_file = self.directory / "log"
        self.expected_status = 0
        self.state = state or self.directory / "state"
        command = [*prefix, build / "warmwired", "--listen", listen, "--state-dir", self.state]
        if config is not None:
            self.config_file.write_text(config)
            command += ["--config", self.config_file]
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen([str(word) for word in command], stderr=log)
        self.pid = self.process.pid
        super().__init__(None)

    def __enter__(self):
        def announced():
            assert self.process.poll() is None, self.log()
            return re.search(r"https?://\S+:(\d+)/metrics", self.log())
        try:
            self.port = int(wait_for(announced, "the daemon's address")[1])
        except BaseException:
            self.process.kill()
            raise
        return self

    def __exit__(self, *exception):
        """Every test also checks that the daemon ends cleanly, and no sanitizer spoke."""
        self.process.terminate()
        try:
            status = self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            if "pytest" in sys.modules:
                print(self.log())
        assert status == self.expected_status
        assert not re.search("Sanitizer|runtime error|CUDA misuse", self.log())

    def stop(self, how=signal.SIGTERM):
        self.expected_status = 0 if how == signal.SIGTERM else -how
        self.process.send_signal(how)
        assert self.process.wait(PATIENCE) == self.expected_status

    def family(self):
        return [self.pid, *children_of(self.pid)]

    def workers(self):
        return [pid for pid in children_of(self.pid) if is_alive(pid)
                and process_status(pid).get("Name") not in ("warmwire-launch", "warmwire-probe")]

    def is_logging(self):
        threads = (process_status(f"{self.pid}/task/{task.name}")
                   for task in Path(f"/proc/{self.pid}/task").glob("*"))
        return any(thread.get("Name", "").startswith("log-") and thread["State"][0] in "RD"
                   for thread in threads)

    def log(self):
        """All that was logged before now, which the daemon's threads may still be writing."""
        wait_for(lambda: self.process.poll() is not None or not self.is_logging(), "the log",
                 pause=0.002)
        return self.log_file.read_text()

    def reload(self, config):
        def outcomes():
            return len(re.findall("reloaded|reload refused", self.log()))
        before = outcomes()
        self.config_file.write_bytes(config if isinstance(config, bytes) else config.encode())
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: outcomes() > before, "the reload")
