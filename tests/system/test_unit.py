"""Runs each test of tests/unit as a test of its own."""
import pytest

from harness.support import BUILD, SOURCE, need, run

PROGRAM = BUILD / "unit-tests"


@pytest.mark.parametrize("name", run(PROGRAM, "--list").stdout.split() if PROGRAM.exists()
                         else [""])
def test_unit(name):
    need(name, "cmocka")
    assert "1 test(s)." in run(PROGRAM, name).stderr


def test_the_reference_page_is_current():
    expected = run(BUILD / "reference").stdout
    assert (SOURCE / "docs/reference.md").read_text() == expected, "run make update-reference"
