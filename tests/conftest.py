import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

# Run in the background, the tests and their children would otherwise ignore Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real photographs."""
    if not os.environ.get("POMOGRADE_DATA"):
        pytest.skip("POMOGRADE_DATA is not set")
    return Path(os.environ["POMOGRADE_DATA"])
