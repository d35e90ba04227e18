import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real photographs."""
    if not os.environ.get("POMOGRADE_DATA"):
        pytest.skip("POMOGRADE_DATA is not set")
    return Path(os.environ["POMOGRADE_DATA"])
