import os
import shutil

import pytest


@pytest.fixture(scope="session")
def require():
    """Finds an outside program. Without it a test skips, except in CI, where it fails."""

    def find(program):
        path = shutil.which(program)
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
        return path

    return find
