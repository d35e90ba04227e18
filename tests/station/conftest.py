import os
import shutil

import pytest
from stations import Inspector, TruthfulGrader, client_of, station


@pytest.fixture(scope="session")
def grader():
    return TruthfulGrader()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("station")


@pytest.fixture(scope="module")
def client(folder, grader):
    with station(folder, grader) as url, client_of(url) as client:
        yield client


@pytest.fixture
def lot(client):
    return Inspector(client, variety="Golden Delicious", claimed="I", inspector="Ada")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
