from medmagi.store import Store
from tests.support.screening import numbered, save


def test_no_cache_screens_a_finished_file_again_and_keeps_the_earlier_run(screen, panel, home):
    save(numbered(5))
    first, asked = screen(), len(panel.requests)
    second = screen(cache=False)
    assert len(panel.requests) == 2 * asked > 0 and second.run_id != first.run_id
    assert {run.id for run in Store(home).runs()} == {first.run_id, second.run_id}
