"""Uses a daemon as a program would, and notes the fields, metrics and statuses that it is given."""
import json
import re
import socket
from pathlib import Path

from compatibility.promise import PATHS, fields_of
from harness import outputs, sysfs
from harness.daemon import Daemon, schedule, section
from harness.support import BUILD, run, wait_for

# Long enough for the pacer's bursts to allow a verdict.
BRIEF = {"rate": "20M", "duration": "400ms"}

# Percentiles take three windows of 100 ms, and a host that stalls makes one window of several.
WINDOWED = {**BRIEF, "duration": "1s"}


def start(folder):
    """A daemon with warm paths, an RDMA port to watch, and a schedule that is not due."""
    root = Path(folder) / "sys"
    sysfs.rdma_port(root, "mlx5_0", {"port_rcv_data": 1, "port_xmit_data": 2, "symbol_error": 3})
    (root / "devices").symlink_to("/sys/devices")
    return Daemon(folder, f"[daemon]\nsample_interval = 100ms\nsysfs_root = {root}\n"
                  f"ports = mlx5_0\n{PATHS}" + section("warm-tcp", "tcp", verify="yes")
                  + section("warm-udp", "udp") + schedule("yearly", path="udp", every="366d"))


def answers(daemon):
    """Yields a name for each answer, and the answer."""
    def printed(*words, **options):
        result = daemon.cli(*words, "--json", check=False, **options)
        assert result.stdout, f"{words}: {result.stderr}"
        return json.loads(result.stdout)

    wait_for(lambda: all("rtt_mean_seconds" in daemon.path(name)
                         for name in ("warm-tcp", "warm-udp")), "a second of warm traffic")
    yield "GET status", daemon.status()
    yield "status", printed("status")
    yield "check", printed("check")
    yield "doctor", printed("doctor")
    yield "changes", printed("changes", "-", input="1\n" * 20 + "2\n" * 20)
    yield "ports --ethtool", printed("ports", "--ethtool", "-", "--driver", "mlx5_core",
                                     input="rx_bytes_phy: 5\nrx_crc_errors_phy: 1\n")
    yield "refusal", daemon.request("POST", "/api/v1/sweeps", {"size": "large"}).json()
    yield "POST sweeps", daemon.undisturbed(path="tcp", name="tour", labels={"rack": "12"},
                                            repeats=2, job={"id": "7", "exclusive": True},
                                            **WINDOWED)
    on_cores = daemon.sweep(path="udp-pinned", **WINDOWED)
    on_cores["cells"][0].pop("comparison", None)  # what it has depends on the host's load
    yield "a sweep on cores", on_cores
    yield "a search", daemon.undisturbed(path="udp", search="lossfree", **WINDOWED)
    yield "a shard", daemon.undisturbed(path="udp", size="1000,4M", shard="1/1", **WINDOWED)
    for name, output in (("bandwidth", outputs.osu_bw), ("collective", outputs.nccl)):
        for _ in range(3):
            daemon.store_output(output(), name=name)
        yield f"import of a {name}", daemon.store_output(output(2), name=name, tolerance="5%")
    yield "GET regressions", daemon.get("/api/v1/regressions")
    yield "GET history", daemon.get("/api/v1/history?path=bandwidth&size=64")
    waiting = daemon.submit(path="udp", rate="1k", duration="1h", repeats=1)
    daemon.wait_state("udp", "sweeping")
    yield "cancel", printed("cancel", waiting)
    yield "baseline pin", printed("baseline", "pin", daemon.listed("&name=tour")[0]["id"])
    yield "baseline list", printed("baseline", "list")
    yield "list", printed("list", "--limit", 2)
    yield "pause", printed("pause", "--keep-warm")
    yield "resume", printed("resume")


def fields(daemon):
    return {f"{name} {field}" for name, answer in answers(daemon) for field in fields_of(answer)}


def metrics(daemon):
    """Of one scrape: "NAME: TYPE" for each family, and "NAME{LABEL}" for each label in use."""
    text = daemon.request("GET", "/metrics").body.decode()
    return ({f"{name}: {kind}" for name, kind in re.findall(r"(?m)^# TYPE (\w+) (\w+)$", text)}
            | {f"warmwire_{name}{{{label}}}" for name, labels, _ in daemon.metrics().samples
               for label in labels})


def exit_statuses(daemon):
    brief = "sweep --path udp --rate 20M --duration 100ms --warmup 0 --repeats 1"
    for line in ("--version", "status", "status --nonsense", "nonsense", "show", "show nothing",
                 "cancel nothing", "baseline pin nothing", "import /dev/null", "changes /dev/null",
                 "pause --for soon", "resume --holder nobody", "sweep --size large",
                 "sweep --path nothing", brief, f"{brief} --size 77 --require-verdict"):
        yield f"warmwire {line}: {daemon.cli(*line.split(), check=False).returncode}"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        for command in ("status", "list", "sweep", "pause", "check"):
            result = run(BUILD / "warmwire", command, "--url", url, check=False)
            yield f"warmwire {command}, with no daemon: {result.returncode}"
    (daemon.directory / "wrong.conf").write_text(section("a", "pigeon"))
    for line in ("--version", "--nonsense", "--check --config warmwire.conf",
                 "--check --config wrong.conf", "--check --config missing.conf"):
        result = run(BUILD / "warmwired", *line.split(), cwd=daemon.directory, check=False)
        yield f"warmwired {line}: {result.returncode}"


def http_statuses(daemon):
    for method, route, body in (
            ("GET", "/", None), ("GET", "/healthz", None), ("GET", "/metrics", None),
            ("GET", "/api/v1/nothing", None), ("GET", "/api/v1/sweeps/nothing", None),
            ("PUT", "/api/v1/baselines/nothing", None), ("DELETE", "/api/v1/status", None),
            ("POST", "/api/v1/imports", "nothing"), ("POST", "/api/v1/sweeps", "{"),
            ("POST", "/api/v1/sweeps", {"size": "large"}),
            ("POST", "/api/v1/sweeps", {"path": "udp", "repeats": 1, **BRIEF}),
            ("POST", "/api/v1/pause", None), ("GET", "/readyz", None),
            ("POST", "/api/v1/sweeps", {"path": "udp"}), ("POST", "/api/v1/resume", None)):
        reply = daemon.request(method, route, body)
        refusal = reply.json()["error"] if reply.status >= 400 else {}
        yield " ".join(str(word) for word in (
            method, route, body and json.dumps(body), "gives", reply.status,
            reply.headers.get_content_type(), refusal.get("code"), refusal.get("field")) if word)


def observed(daemon):
    """By the name of the file that keeps them. The metrics are those of the sweeps before."""
    return {"fields": fields(daemon), "scraped": metrics(daemon),
            "statuses": {*exit_statuses(daemon), *http_statuses(daemon)}}
