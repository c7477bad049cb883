"""The lab of the README, as a user drives it."""
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness.client import Client
from harness.support import PATIENCE, SOURCE, children_of, is_alive, need_root, wait_for

pytestmark = pytest.mark.punctual

# With a /run/netns of its own, whose entries are then all the lab's.
ALONE = ('mkdir -p /run/netns && mount -t tmpfs none /run/netns && trap : INT && "$@"; '
         'echo "status $?, namespaces: $(ls /run/netns)."')


def test_the_lab_shows_its_page_breaks_a_link_and_leaves_nothing_after_ctrl_c(cleanup, tmp_path):
    need_root()
    output = tmp_path / "output"
    lab = subprocess.Popen(
        ["unshare", "--mount", "sh", "-c", ALONE, "sh", sys.executable, SOURCE / "tests/lab.py",
         "--leaves=2", "--spines=1", "--hosts=2", "--port=0"],
        stdin=subprocess.PIPE, stdout=cleanup.enter_context(output.open("w")),
        stderr=subprocess.STDOUT, text=True, bufsize=1, start_new_session=True)
    cleanup.enter_context(lab)

    def wait_output(pattern):
        return wait_for(lambda: re.search(pattern, output.read_text()), pattern)

    port, token = wait_output(r"localhost:(\d+)/, and its token in (\S+)\.\n").groups()
    page = Client(int(port))
    assert b"<title>" in page.request("GET", "/").body
    lab.stdin.write("lose leaf1>leaf2 1%\nlose node1 200%\nlose leaf1>spine1 50%\n"
                    "delay spine1>leaf1 5ms\non node2 status\n")
    wait_output("no link leaf1>leaf2.*\n.*'200%' is not between.*\n(.*\n)*rail0 to node1")
    page.wait_metric("path_lost_messages_total", 100)

    (program,) = children_of(lab.pid)
    started = children_of(program)
    os.killpg(lab.pid, signal.SIGINT)
    lab.wait(PATIENCE)
    assert output.read_text().endswith("lab> \nThe lab is removed.\nstatus 0, namespaces: .\n")
    assert len(started) == 3 and not any(map(is_alive, started))
    assert not Path(token).parent.exists()
