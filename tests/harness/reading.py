"""Imports without a daemon."""
import json
from pathlib import Path

import pytest

from harness.support import BUILD, run

SAMPLES = Path(__file__).parent.parent / "system/misread"


def sample(name):
    (file,) = SAMPLES.glob(f"{name}.*")
    return file.read_text()


def attempt(text, *options):
    return run(BUILD / "warmwire", "import", "--dry-run", "--json", *options, "-", input=text,
               check=False)


def read(text):
    result = attempt(text)
    assert result.returncode in (0, 1), result.stderr
    return json.loads(result.stdout)


def results(sweep):
    """What each trial is judged on, by the name of its cell."""
    return {cell["cell"]: [trial["measures"][cell["measure"]] for trial in cell["trials"]]
            for cell in sweep["cells"]}


def check(text, expected, *notes):
    """All cells and their trials, and some words of each note."""
    sweep = read(text)
    assert results(sweep) == {name: pytest.approx(trials, rel=1e-9)
                              for name, trials in expected.items()}
    assert len(sweep["cells"]) == len(expected)
    assert not [cell["cell"] for cell in sweep["cells"] if cell["status"] == "invalid"]
    said = sweep["import"]["notes"]
    assert len(said) == len(notes) and all(map(str.__contains__, said, notes)), said
    return sweep


def refusal(text):
    result = attempt(text)
    assert (result.returncode, result.stdout) == (2, "")
    return result.stderr


def compare(folder, old, new, *options):
    (folder / "old.txt").write_text(old), (folder / "new.txt").write_text(new)
    return run(BUILD / "warmwire", "--url", "http://127.0.0.1:1", "compare", "old.txt", "new.txt",
               *options, cwd=folder, check=False)
