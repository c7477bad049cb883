"""Man pages, examples and completion."""
import re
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


def test_every_link_between_the_pages_leads_to_a_file_and_a_heading():
    def anchors(page):
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                for heading in re.findall(r"(?m)^#+ (.*)", page.read_text())}
    for page in [*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page, anchor)


def test_the_glossary_defines_each_word_once_and_all_that_the_tutorial_introduces():
    words = re.findall(r"(?m)^\| \[(.*?)\]", (SOURCE / "docs/glossary.md").read_text())
    assert len(words) == len(set(words))
    bold = re.findall(r"\*\*(.*?)\*\*", (SOURCE / "docs/tutorial.md").read_text())
    assert bold and all(word in words or word.removesuffix("s") in words for word in bold)
