"""A program written against a release keeps working: whatever that offered is still there."""
import pytest

from compatibility import interface, tour
from compatibility.promise import assert_still_true, releases
from harness.support import BUILD, SOURCE, run

pytestmark = pytest.mark.parametrize("release", releases(), ids=lambda release: release.name)


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    with tour.start(tmp_path_factory.mktemp("tour")) as daemon:
        return {**interface.declared(SOURCE, daemon), **tour.observed(daemon)}


@pytest.mark.parametrize("part", ["flags", "keys", "result-flags", "metrics", "rules", "routes",
                                  "schemas", "fields", "scraped", "statuses"])
def test_the_interface_has_all_that_it_had(release, today, part):
    assert_still_true(release.facts(part), today[part])


def test_its_sample_config_loads(release):
    run(BUILD / "warmwired", "--check", "--config", release.folder / "warmwire.conf")
