import pytest

import medmagi
from tests.support.screening import CRITERIA, as_told


@pytest.fixture
def panel(serve_model):
    return serve_model(as_told)


@pytest.fixture
def screen(panel):
    def run(files="in.csv", **options):
        usual = {"out": "out.csv", "models": panel.models("a", "b", "c"), "retries": 0}
        return medmagi.screen(files, **{**CRITERIA, **usual, **options})

    return run
