import pytest
from log_support import SERVICES


@pytest.fixture(autouse=True)
def close_services():
    yield
    while SERVICES:
        SERVICES.pop().close()
