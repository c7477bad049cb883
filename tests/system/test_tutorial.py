"""The commands of docs/tutorial.md, typed into one shell, print what the page shows."""
import itertools
import os
import re
import subprocess
import time

import pytest

from harness.support import BUILD, PATIENCE, SOURCE, Process, need_program, need_root

STEP = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.S)
NUMBER = re.compile(r"[-+]?\d+(?:\.\d+)?")
PERCENT = re.compile(r"(\d+)%")
HOST_DEPENDENT = {"RTT", "TX USE", "RX USE"}


def figures_agree(shown, printed):
    """The same words, and numbers within a tenth or 2, but for a zero that stands alone."""
    if shown in ("0", "0%"):
        return shown == printed
    return NUMBER.sub("#", shown) == NUMBER.sub("#", printed) and all(
        float(got) == pytest.approx(float(wanted), rel=0.1, abs=2)
        for wanted, got in zip(NUMBER.findall(shown), NUMBER.findall(printed)))


def first_row(lines):
    heading, row = (re.split(r"\s{2,}", line.strip()) for line in [*lines, "", ""][:2])
    return dict(zip(heading, row))


def from_the_table(lines):
    return list(itertools.dropwhile(lambda line: not line.startswith("PATH"), lines))


def line_agrees(shown, printed):
    pattern = PERCENT.sub(lambda _: PERCENT.pattern, ".*".join(map(re.escape, shown.split("..."))))
    match = re.fullmatch(pattern, printed)
    return match and all(map(figures_agree, PERCENT.findall(shown), match.groups()))


def agrees(shown, printed):
    """A table of paths is compared by column. In the other lines, "..." stands for any text."""
    shown, printed = shown.splitlines(), printed.splitlines()
    table = from_the_table(shown)
    wanted, got = first_row(table), first_row(from_the_table(printed))
    # Until a fault is a minute old, that minute's loss depends on when the reader looks.
    varying = HOST_DEPENDENT | ({"LOSS (1 MIN)"} if shown[0].startswith("OPEN") else set())
    rest = iter(printed)
    return (all(figures_agree(wanted[column], got.get(column, ""))
                for column in wanted.keys() - varying)
            and all(any(line_agrees(each, line) for line in rest)
                    for each in shown if each.strip(".") and each not in table[:2]))


@pytest.fixture
def shell(tmp_path, cleanup):
    """Root's, with a network, a /run and processes of its own. Returns status and output."""
    need_root(), need_program("tc"), need_program("curl")
    (tmp_path / "build").symlink_to(BUILD)
    bash = cleanup.enter_context(Process(
        "unshare", "--net", "--pid", "--mount-proc", "--kill-child", "bash", cwd=tmp_path,
        text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        env={"PATH": os.environ["PATH"], "TMPDIR": str(tmp_path), "LANG": "C.UTF-8"}))

    def type_in(commands):
        print(f'{commands}\necho "#done $?"', file=bash.stdin, flush=True)
        printed = ""
        for line in bash.stdout:
            if line.startswith("#done"):
                return int(line.split()[1]), printed
            printed += line
        pytest.fail(f"the shell has ended: {printed}")
    assert type_in("mount -t tmpfs tmpfs /run && ip link set lo up") == (0, "")
    return type_in


@pytest.mark.quiet
def test_the_tutorial(shell):
    steps = STEP.findall((SOURCE / "docs/tutorial.md").read_text())
    assert sum(bool(shown) for _, shown in steps) == 10
    for commands, shown in steps:
        status, printed = shell(commands)
        if not shown:
            assert (status, printed) == (0, ""), commands
            continue
        # In place of the reader's waiting. Only commands that print are repeated.
        deadline = time.monotonic() + PATIENCE
        while not agrees(shown, printed):
            assert time.monotonic() < deadline, f"{commands}printed\n{printed}"
            time.sleep(0.5)
            _, printed = shell(commands)
    assert shell("ip netns list; jobs; ls") == (0, "")
