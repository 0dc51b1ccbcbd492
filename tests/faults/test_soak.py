from contextlib import closing

from tests.faults.soak import MODEL_FAULTS, Soak


def test_a_short_soak(tmp_path):
    with closing(Soak(tmp_path)) as soak:
        seen = soak.run(questions=30, kills=3)
    assert seen["requests"] > 200
    assert MODEL_FAULTS.keys() <= seen.keys()
