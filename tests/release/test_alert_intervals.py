"""Each case of the alerts at the scrape interval, 15 s or 1m, that CI does not give it."""
import pytest

from system.test_alerts import CASES, INCIDENTS, check_case, check_incident


@pytest.mark.parametrize("case", CASES)
def test_alerts_at_15_s(tmp_path, case):
    check_case(tmp_path, case, scrape=15)


@pytest.mark.parametrize("case", INCIDENTS)
def test_alerts_of_incidents_at_1_m(tmp_path, case):
    check_incident(tmp_path, case, scrape=60, job="pods")
