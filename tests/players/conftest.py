import pytest
from players_support import Served


@pytest.fixture
def served():
    made = []
    yield lambda definition: made.append(Served(definition)) or made[-1]
    for each in made:
        each.service.close()
