"""A screening that the first release ran is resumed, though other records are duplicates now."""

from contextlib import closing
from pathlib import Path

import pytest

from medmagi.batch.plan import digest
from medmagi.errors import InputError
from medmagi.store import Store
from tests.support.screening import numbered, save, written


def as_first_released(run_id, texts, voted):
    """That release named the records left after duplicates in the plan's input."""
    part = digest([[digest(texts), digest(voted)]])
    with closing(Store(Path("home"))) as store:
        store.execute("UPDATE runs SET plan = json_set(plan, '$.parts.input', ?)", part)
        store.execute("DELETE FROM items WHERE item_id = '2'")
        store.execute("DELETE FROM calls WHERE run_id = ?", run_id)


def test_only_a_record_that_was_merged_then_is_voted_on_now(screen, panel):
    save(rows := numbered(3))
    first = screen()
    as_first_released(first.run_id, [f"Title: {t}\nAbstract: {a}" for t, a in rows], [0, 1])
    with pytest.raises(InputError, match="criteria"):
        screen(include="Children")
    for _ in range(2):
        assert (screen().run_id, len(panel.requests)) == (first.run_id, 12)
    assert written("decision") == ["exclude"] * 3
