import pytest
from hypothesis import HealthCheck, settings

import linreg_core as lr
from tests.edge_cases import EDGE_CASES
from tests.support import REFERENCE_DIRECTORY, skip_or_fail

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """The directory of the external reference data."""
    if not REFERENCE_DIRECTORY.is_dir():
        skip_or_fail("The reference files are not part of the project: see docs/architecture.md.")
    return REFERENCE_DIRECTORY


@pytest.fixture(scope="session")
def boston_csv(reference):
    return (reference / "boston" / "boston_house_prices.csv").read_bytes()


@pytest.fixture(scope="session")
def tips():
    return lr.EXAMPLES["tips"].frame()


@pytest.fixture(params=EDGE_CASES)
def edge_case_fit(request):
    return EDGE_CASES[request.param]()
