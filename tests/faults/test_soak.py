import pytest

from tests.faults.soak import JOBS, soak


@pytest.mark.slow
@pytest.mark.parametrize("job", JOBS)
def test_a_short_soak(tmp_path, job):
    seen = soak(job, tmp_path, size=30, kills=3)
    assert seen["requests"] - seen["intact"] >= 5
