"""A log that cannot be written stops nothing, and accounts for every line."""
import contextlib
import fcntl
import os
import re
import resource
import socket

import pytest

from harness.client import Client
from harness.daemon import IDLE, section
from harness.support import (BUILD, PATIENCE, Process, free_port, need, need_root, need_two_cpus,
                             process_status, wait_for)

QUEUE_LINES = 2048
F_SETPIPE_SZ = 1031  # Python names it from 3.10


class Pipe:
    """Standard error, which nobody reads until read() is called."""

    def __init__(self, cleanup, flags=0):
        self.reader, self.writer = os.pipe2(flags)
        cleanup.callback(os.close, self.reader), cleanup.callback(os.close, self.writer)
        os.set_blocking(self.reader, False)
        os.write(self.writer, b"\n" * fcntl.fcntl(self.writer, F_SETPIPE_SZ, 4096))
        self.text = ""

    def read(self):
        with contextlib.suppress(BlockingIOError):
            while True:
                self.text += os.read(self.reader, 1 << 16).decode()
        return self.text


@pytest.fixture
def launch(tmp_path, cleanup):
    """A daemon with this standard error. It is standalone, so that a pause only logs a line."""
    def launch_daemon(stderr, config=IDLE, prefix=(), **options):
        (tmp_path / "conf").write_text(config)
        daemon = Client(free_port())
        daemon.process = cleanup.enter_context(Process(
            *prefix, BUILD / "warmwired", "--standalone", "--config", tmp_path / "conf",
            "--listen", f"127.0.0.1:{daemon.port}", stderr=stderr, **options))

        def answers():
            assert daemon.process.poll() is None
            with contextlib.suppress(ConnectionError):
                return daemon.request("GET", "/healthz").status == 200
        wait_for(answers, "the daemon")
        return daemon
    return launch_daemon


def log_numbers(daemon, numbers):
    for number in numbers:
        daemon.pause(keep_warm=True, holder=f"n{number}")
        daemon.resume(holder=f"n{number}")


def lines_for(numbers):
    return [f"{verb} by 'n{number}'" for number in numbers for verb in ("paused", "resumed")]


def events(text):
    return re.findall(r"\w+ by 'n\d+'|dropped \d+ lines?", text)


def check_overflow_and_recovery(daemon, read):
    count = QUEUE_LINES // 2 + 400
    log_numbers(daemon, range(count))
    assert daemon.metrics()("paused") == 0
    wait_for(lambda: "dropped" in read(), "the count of dropped lines", pause=0.001)
    log_numbers(daemon, [count])
    wait_for(lambda: f"resumed by 'n{count}'" in read(), "the next lines")
    *kept, gap, paused, resumed = events(read())
    assert len(kept) > QUEUE_LINES - 10 and kept == lines_for(range(count))[:len(kept)]
    assert gap == f"dropped {2 * count - len(kept)} lines"
    assert [paused, resumed] == lines_for([count])


@pytest.mark.parametrize("flags", [0, os.O_NONBLOCK], ids=["blocking", "nonblocking"])
def test_a_full_pipe_keeps_the_first_lines_in_order_and_counts_the_rest(launch, cleanup, flags):
    pipe = Pipe(cleanup, flags)
    check_overflow_and_recovery(launch(pipe.writer), pipe.read)


def test_a_journal_that_is_stuck_does_likewise(launch, cleanup, tmp_path):
    """The journal is a socket of the test's, in a /run that only the daemon sees."""
    need_root()
    (tmp_path / "systemd/journal").mkdir(parents=True)
    journal = cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    journal.bind(str(tmp_path / "systemd/journal/socket"))
    journal.setblocking(False)
    pipe, entries = Pipe(cleanup), []
    stream = os.fstat(pipe.writer)

    def read():
        with contextlib.suppress(BlockingIOError):
            while True:
                entries.append(journal.recv(4096).decode())
        return "".join(entries)
    daemon = launch(pipe.writer, prefix=[
        "unshare", "--mount", "sh", "-c", 'mount --bind "$0" /run && exec "$@"', tmp_path],
        env={**os.environ, "JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"})
    check_overflow_and_recovery(daemon, read)
    assert "PRIORITY=4" in next(entry for entry in entries if "dropped" in entry)


def test_lines_that_a_full_file_refused_are_counted(launch, tmp_path):
    file = tmp_path / "log"
    with file.open("a") as log:
        daemon = launch(log)
    log_numbers(daemon, [0])
    wait_for(lambda: events(file.read_text()) == lines_for([0]), "the first lines")
    limit = resource.RLIMIT_FSIZE
    before = resource.prlimit(daemon.process.pid, limit)
    resource.prlimit(daemon.process.pid, limit, (file.stat().st_size, before[1]))
    log_numbers(daemon, range(1, 21))
    resource.prlimit(daemon.process.pid, limit, before)
    log_numbers(daemon, [21])
    wait_for(lambda: "resumed by 'n21'" in file.read_text(), "the last line")
    _, _, gap, *later = events(file.read_text())
    assert later == lines_for(range(22))[-len(later):] and gap == f"dropped {42 - len(later)} lines"


def test_what_waits_is_written_at_exit(launch, cleanup):
    pipe = Pipe(cleanup)
    daemon = launch(pipe.writer)
    log_numbers(daemon, range(200))
    daemon.process.terminate()
    wait_for(lambda: pipe.read() and daemon.process.poll() is not None, "the exit", pause=0.001)
    assert daemon.process.returncode == 0 and events(pipe.read()) == lines_for(range(200))


def test_the_daemon_exits_though_nobody_ever_reads(launch, cleanup):
    daemon = launch(Pipe(cleanup).writer)
    daemon.process.terminate()
    assert daemon.process.wait(PATIENCE) == 0


def test_a_worker_that_logs_is_not_held_up_either(launch, cleanup):
    need((BUILD / "warmwire-dpdk").exists(), "DPDK")
    pipe = Pipe(cleanup)
    daemon = launch(pipe.writer, section("a", "dpdk", tx_device="net_memif", rx_device="net_memif",
                                         dpdk_args="--log-level=lib.eal:debug"))
    assert daemon.cell(rate="1M", duration="500ms")["measures"]["throughput_bps"]["value"] > 0
    wait_for(lambda: re.search(r"(?m)^net_memif\S*: EAL", pipe.read()), "the worker's lines")


def test_every_thread_of_the_daemon_is_without_capabilities_and_off_the_paths_cpu(start):
    cpu = need_two_cpus()[1]
    daemon = start(section("a", "udp", tx_cpus=cpu, rx_cpus=cpu))
    daemon.pause(keep_warm=True)
    threads = [int(tid) for tid in os.listdir(f"/proc/{daemon.pid}/task")]
    assert {"log-writer", "state-file"} <= {process_status(tid)["Name"] for tid in threads}
    for tid in threads:
        assert int(process_status(tid)["CapPrm"], 16) == 0 and cpu not in os.sched_getaffinity(tid)
