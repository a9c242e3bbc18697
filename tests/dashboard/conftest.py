import pytest

from tests.dashboard.support import start_session


@pytest.fixture
def session():
    return start_session()
