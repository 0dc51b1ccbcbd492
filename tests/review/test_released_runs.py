"""A screening that the first release ran is resumed, though other records are duplicates now."""

from contextlib import closing
from pathlib import Path

import pytest

from medmagi.batch.plan import digest
from medmagi.errors import InputError
from medmagi.store import Store
from tests.support.screening import numbered, save, written


def as_first_released(texts, voted):
    """That release named the records left after duplicates in the plan's input."""
    part = digest([[digest(texts), digest(voted)]])
    with closing(Store(Path("home"))) as store:
        now = "json_extract(plan, '$.parts.input')"
        store.execute(f"UPDATE runs SET plan = replace(plan, {now}, ?)", part)
        store.execute("DELETE FROM items WHERE item_id = '2'")


def test_the_run_goes_on_with_a_record_that_was_merged_then(screen):
    save(rows := numbered(3))
    first = screen()
    as_first_released([f"Title: {t}\nAbstract: {a}" for t, a in rows], [0, 1])
    with pytest.raises(InputError, match="criteria"):
        screen(include="Children")
    for _ in range(2):
        assert screen().run_id == first.run_id
    assert written("decision") == ["exclude"] * 3
