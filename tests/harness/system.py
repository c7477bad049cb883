"""Installing Warmwire for real. Only for guests, whose writes go to RAM."""
from pathlib import Path

from harness.support import BUILD, run

CONFIG = Path("/usr/local/etc/warmwire/warmwire.conf")


def systemctl(*arguments, **options):
    return run("systemctl", *arguments, **options)


def install():
    assert Path("/run/job/main").exists(), "this is not a test guest"
    run("cp", "-r", f"{BUILD}/staged/usr/local/.", "/usr/local")
    systemctl("daemon-reload")
