"""Man pages, examples and completion."""
import shlex

import pytest

import manual
from harness.support import BUILD, SOURCE, need_program, run


def test_the_man_pages_are_current_and_render_cleanly():
    need_program("man")
    for file, text in manual.pages().items():
        assert file.read_text() == text, "run make update-reference"
        shown = run("man", "--warnings", "--local-file", file)
        assert not shown.stderr and "SEE ALSO" in shown.stdout


def test_every_command_has_examples_that_it_understands():
    """With --version, a command line is parsed and nothing is done."""
    for command in manual.Help("warmwire").commands:
        examples = manual.Help("warmwire", command).examples
        assert examples
        for example in examples:
            _, name, *words = shlex.split(example.split(">")[0])
            assert name == command
            assert run(BUILD / "warmwire", "--version", name, *words).stdout.startswith("warmwire")


@pytest.mark.parametrize("line, expected", [
    ("warmwire s", "status sweep show"),
    ("warmwire --url http://x --json co", "compare"),
    ("warmwire --token-file s", ""),
    ("warmwire sweep --st", "--standalone --start_in --streams"),
    ("warmwire sweep --min", "--min_throughput"),
    ("warmwire status --", "--watch --url --token-file --ca-file --json --version --help"),
    ("warmwire show --format c", "csv"),
    ("warmwire show s", ""),
    ("warmwire sweep --poll s", "spin sleep"),
    ("warmwire import --name baseline p", ""),
    ("warmwire baseline p", "pin"),
    ("warmwire import -- srun --n", ""),
    ("warmwired --c", "--config --check"),
])
def test_bash_completes(line, expected):
    script = ('. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
              '_warmwire "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"')
    program, *words = line.split()
    completion = SOURCE / "etc/completion" / program
    offered = run("bash", "-c", script, completion, BUILD / program, *words)
    assert offered.stdout.strip() == expected
