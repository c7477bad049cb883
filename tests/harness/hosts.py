"""This host, and another one through a login such as ssh. Run as a program, it is the other."""
import contextlib
import ipaddress
import json
import platform
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.cuda import MODULE, has_real_gpu
from harness.daemon import Daemon
from harness.support import BUILD, SOURCE, Process, run, wait_for


class Unreachable(Exception):
    """The login failed or has ended, or there is no build behind it."""


def family_of(address):
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def with_port(address, port):
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def attribute(path):
    """The kernel fails the reading of what does not apply."""
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def rdma_behind(netdev, address):
    """An RDMA device and its port, and for RoCE the index of the address's GID."""
    gid = ipaddress.ip_address(address if ":" in address else f"::ffff:{address}")
    for entry in sorted(Path("/sys/class/infiniband").glob("*/ports/*/gids/*")):
        port = entry.parents[1]
        if (attribute(port / "gid_attrs/types" / entry.name) == "RoCE v2"
                and ipaddress.ip_address(attribute(entry) or "::") == gid):
            return {"device": port.parents[1].name, "port": port.name, "gid": entry.name}
    folder = Path("/sys/class/net", netdev)
    for device in folder.glob("device/infiniband/*"):
        return rdma_named(f"{device.name}:{int(attribute(folder / 'dev_port') or 0) + 1}")
    return None


def rdma_named(name):
    device, _, port = name.partition(":")
    found = Path("/sys/class/infiniband", device, "ports", port or "1").is_dir()
    return {"device": device, "port": port or "1"} if found else None


def describe_port(netdev):
    driver = re.search(r"driver: (\S+)", run("ethtool", "-i", netdev, check=False).stdout)
    speed = attribute(Path("/sys/class/net", netdev, "speed"))
    physical = Path("/sys/class/net", netdev, "device").exists() and speed.isdigit()
    return (driver[1] if driver else netdev) + (f", {int(speed) / 1000:g} Gbit/s" if physical
                                                else "")


def describe_adapter(rdma):
    folder = Path("/sys/class/infiniband", rdma["device"])
    driver = folder / "device/driver"
    firmware = attribute(folder / "fw_ver").strip("0.") and attribute(folder / "fw_ver")
    return ", ".join(filter(None, [
        driver.resolve().name if driver.exists() else attribute(folder / "node_desc"),
        attribute(folder / "hca_type"), firmware and f"firmware {firmware}",
        attribute(folder / "ports" / rdma["port"] / "link_layer")]))


def describe_gpu():
    if not has_real_gpu() or not shutil.which("nvidia-smi"):
        return None
    return run("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader",
               check=False).stdout.partition("\n")[0]


class Host:
    """Arguments and results are plain JSON. What it has started ends with `finish`."""

    def __init__(self):
        self.running = contextlib.ExitStack()

    def finish(self):
        self.running.close()

    def survey(self, address, rdma_name):
        """None if the address is not this host's."""
        owners = [link["ifname"] for link in json.loads(run("ip", "-j", "address").stdout)
                  for own in link["addr_info"] if own.get("local") == address]
        if not owners:
            return None
        rdma = rdma_named(rdma_name) if rdma_name else rdma_behind(owners[0], address)
        return {"address": address, "system": f"Linux {platform.release()}, {platform.machine()}",
                "port": describe_port(owners[0]), "rdma": rdma,
                "adapter": rdma and describe_adapter(rdma), "gpu": describe_gpu(),
                "built": [path.name for path in BUILD.glob("warmwire*")]}

    def has_program(self, name):
        return bool(shutil.which(name))

    def start_daemon(self, address, token, paths):
        """Returns its port."""
        folder = Path(self.running.enter_context(tempfile.TemporaryDirectory()))
        (folder / "token").write_text(f"{token}\n")
        config = f"[daemon]\ntoken_file = {folder / 'token'}\n{paths}"
        return self.running.enter_context(Daemon(folder, config, with_port(address, 0))).port

    def start_server(self, address, *command):
        """Adds a free port to the command, and returns that once it listens."""
        with socket.create_server((address, 0), family=family_of(address)) as probe:
            port = probe.getsockname()[1]
        server = self.running.enter_context(Process(
            *command, port, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL))

        def listens():
            assert server.poll() is None, f"{shlex.join(map(str, command))} has ended at once"
            return run("ss", "-Htl", f"sport = {port}").stdout
        wait_for(listens, "the server to listen")
        return port

    def test_gpu(self):
        """Returns pytest's last line."""
        assert MODULE.exists(), "this build has no GPU module"
        result = run(sys.executable, "-B", "-m", "pytest", "system/test_real_gpu.py",
                     cwd=SOURCE / "tests", check=False, timeout=1800, stdin=subprocess.DEVNULL)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.splitlines()[-1].partition(" in ")[0]


class RemoteHost(Process):
    """Has the methods of a Host. The login takes a line for a shell as its last argument."""

    def __init__(self, login, source, build):
        line = shlex.join(["env", f"PYTHONPATH={source}/tests", f"WARMWIRE_BUILD={build}",
                           "/usr/bin/python3", "-B", "-m", "harness.hosts"])
        super().__init__(*login, line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __exit__(self, *exception):
        """The end of its input has it end all that it started."""
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            self.stdin.close()
            self.wait(20)
        with contextlib.suppress(BrokenPipeError):
            super().__exit__(*exception)

    def call(self, method, *arguments):
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps([method, arguments]), file=self.stdin, flush=True)
        # A shell's profile may have printed something first.
        for line in self.stdout:
            if line.startswith('{"result"'):
                answer = json.loads(line)
                assert "error" not in answer, f"at the peer: {answer['error']}"
                return answer["result"]
        raise Unreachable

    def __getattr__(self, method):
        if not hasattr(Host, method):
            raise AttributeError(method)
        return lambda *arguments: self.call(method, *arguments)


def serve():
    host = Host()
    with host.running, contextlib.suppress(KeyboardInterrupt):
        for method, arguments in map(json.loads, sys.stdin):
            try:
                answer = {"result": getattr(host, method)(*arguments)}
            except (AssertionError, OSError, subprocess.SubprocessError) as error:
                answer = {"result": None, "error": str(error)}
            print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    serve()
