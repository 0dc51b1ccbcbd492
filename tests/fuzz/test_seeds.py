import pytest

from tests.fuzz.targets import SEEDS


@pytest.mark.parametrize(
    ("target", "text"),
    [
        pytest.param(target, text, id=f"{target.__name__}-{number}")
        for target, texts in SEEDS.items()
        for number, text in enumerate(texts)
    ],
)
def test_a_parser_keeps_its_promises(target, text):
    target(text)
