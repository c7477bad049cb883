"""A program written against a release keeps working: whatever that offered is still there."""
import pytest

from compatibility import interface, tour
from compatibility.promise import assert_still_true, releases
from harness.support import BUILD, SOURCE, run

pytestmark = pytest.mark.parametrize("release", releases(), ids=lambda release: release.name)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with tour.start(tmp_path_factory.mktemp("tour")) as started:
        yield started


@pytest.fixture(scope="module")
def declared(daemon):
    return interface.declared(SOURCE, daemon)


@pytest.fixture(scope="module")
def observed(daemon):
    return tour.observed(daemon)


@pytest.mark.parametrize("part", ["flags", "keys", "result-flags", "metrics", "rules", "routes",
                                  "schemas"])
def test_all_that_it_declared_is_still_declared(release, declared, part):
    assert_still_true(release.facts(part), declared[part])


@pytest.mark.parametrize("part", ["fields", "scraped", "statuses"])
def test_all_that_a_program_was_given_is_still_given(release, observed, part):
    assert_still_true(release.facts(part), observed[part])


def test_its_sample_config_loads(release):
    run(BUILD / "warmwired", "--check", "--config", release.folder / "warmwire.conf")
