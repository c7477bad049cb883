"""A minute in which one host's state disk takes no writes."""
import socket
import threading
import time

from harness.cluster import rail
from harness.disk import Disk

WATCHDOG_SECONDS = 10


def watch(notifications, fed):
    """As systemd does, notes when the watchdog is fed."""
    while message := notifications.recv(4096):
        if b"WATCHDOG=1" in message:
            fed.append(time.monotonic())


def test_peers_stay_warm_and_the_watchdog_is_fed(cluster, tmp_path, cleanup):
    disk, fleet, fed = Disk(tmp_path, cleanup), cluster(3), []
    notifications = cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    notifications.bind(str(tmp_path / "notify"))
    cleanup.callback(notifications.shutdown, socket.SHUT_RD)
    threading.Thread(target=watch, args=(notifications, fed), daemon=True).start()
    host = fleet.hosts[0]
    host.state = disk.folder
    host.prefix += ("env", f"NOTIFY_SOCKET={tmp_path}/notify",
                    f"WATCHDOG_USEC={WATCHDOG_SECONDS * 10**6}")
    nodes = fleet.start(rail(0))

    def received():
        return [node.metrics()("path_received_bytes_total", path="rail0") for node in nodes]

    with disk.frozen():
        began = time.monotonic()
        ids = [nodes[0].submit(duration="200ms", warmup=0, repeats=2) for _ in range(2)]
        time.sleep(15)
        while time.monotonic() - began < 60:
            before = received()
            time.sleep(3)
            assert all(now > then for now, then in zip(received(), before))
            assert [node.path("rail0")["state"] for node in nodes] == ["warm"] * 3
            assert nodes[0].metrics()("store_up") == 0
        checked = nodes[0].cli("check", check=False)
        assert checked.returncode == 1 and "the disk does not answer" in checked.stdout
        times = [began, *(each for each in fed if each > began), time.monotonic()]
    assert max(b - a for a, b in zip(times, times[1:])) < WATCHDOG_SECONDS
    results = [nodes[0].result(each) for each in ids]
    assert [(each["state"], each["progress"]["done"]) for each in results] == [("done", 2)] * 2
    nodes[0].stop()
    again = host.start(fleet.config(rail(0)))
    assert [again.result(each) for each in ids] == results
