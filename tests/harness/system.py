"""Installing Warmwire for real. Only for guests, whose writes go to RAM."""
from pathlib import Path

from harness.support import BUILD, run

CONFIG = Path("/usr/local/etc/warmwire/warmwire.conf")


def systemctl(*arguments, **options):
    return run("systemctl", *arguments, **options)


def assert_guest():
    assert Path("/run/job/main").exists(), "this is not a test guest"


def install():
    assert_guest()
    run("cp", "-r", f"{BUILD}/staged/usr/local/.", "/usr/local")
    systemctl("daemon-reload")
