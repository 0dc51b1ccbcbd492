import pytest

import medmagi
from medmagi import InputError, Seat


def test_a_bad_seat_raises_our_error():
    with pytest.raises(InputError, match="Bad value for 'weight'"):
        Seat(name="a", weight=-1)
    with pytest.raises(InputError, match="Did you mean 'persona'"):
        Seat(personna="a")


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"choices": 3}, "choices"),
        ({"recorded": ["Answer: a"]}, "recorded"),
        ({"config": 3}, "config"),
        ({"on_event": []}, "on_event"),
        ({"seats": [{"weight": -1}]}, "seats.1.weight"),
        ({"modles": []}, "models"),
    ],
)
def test_a_bad_argument_is_named(serve_model, arguments, named):
    server = serve_model(lambda _: "Answer: a")
    with pytest.raises(InputError, match=f"'{named}'"):
        medmagi.debate("Which?", models=server.models("a", "b"), **arguments)
    assert not server.requests


def test_a_missing_argument_is_also_a_type_error():
    with pytest.raises(InputError, match="against") as raised:
        medmagi.check("It works.")
    assert isinstance(raised.value, TypeError)


def test_the_callers_own_error_is_not_disguised(serve_model):
    model = serve_model(lambda _: {"vote": "yes"}).model()
    with pytest.raises(TypeError) as raised:
        medmagi.vote("Ship?", models=model, on_event=lambda event: len(event))
    assert not isinstance(raised.value, InputError)
