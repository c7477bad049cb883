"""Two guests on one cable, each with its own kernel and daemon, as tests/guest/host makes them."""
import os
import platform

from harness.client import Client
from harness.support import (BUILD, SOURCE, Process, free_port, need, need_program, need_root,
                             wait_for)

GUEST = SOURCE / "tests/guest"
SLOW = 240

# The second port is how the test reaches the guest: QEMU forwards a port of loopback to it.
NETWORK = ("-netdev stream,id=n0,addr.type=unix,addr.path={out}/cable,server={server} "
           "-device e1000,netdev=n0,addr=0x10,romfile=,mac=52:54:00:00:00:0{number} "
           "-netdev user,id=n1,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:9797 "
           "-device e1000,netdev=n1,addr=0x11,romfile=")


def boot(cleanup, out, number, build):
    guest = Client(free_port())
    network = NETWORK.format(out=out, server="on" if number == 1 else "off", number=number,
                             port=guest.port)
    process = cleanup.enter_context(Process(
        GUEST / "guest-run", "env", f"WARMWIRE_BUILD={build}", GUEST / "host", number,
        env={**os.environ, "GUEST_QEMU": network, "GUEST_OUT": str(out), "GUEST_CPUS": "1"}))
    cleanup.callback(process.wait, SLOW)
    cleanup.callback((out / "done").touch)
    wait_for((out / "cable").exists, "the cable", patience=SLOW)
    guest.token = "t0ken"
    return guest


def boot_two(cleanup, out, paths, builds=(BUILD, BUILD)):
    """Both get the same config file."""
    need_root()
    need(platform.machine() == "x86_64", "an x86-64 host")
    need_program("qemu-system-x86_64")
    (out / "token").write_text("t0ken")
    (out / "warmwire.conf").write_text("[daemon]\nlisten = :9797\ntoken_file = /out/token\n"
                                       f"[fleet]\nhosts = 10.77.0.[1-2]\n{paths}")
    return [boot(cleanup, out, number, build) for number, build in enumerate(builds, 1)]


def wait_warm(guest, name):
    def is_warm():
        try:
            return guest.path(name)["state"] == "warm"
        except OSError:
            return False
    wait_for(is_warm, f"{name} to be warm", patience=SLOW, pause=0.5)
