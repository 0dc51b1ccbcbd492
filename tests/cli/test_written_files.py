"""`runs export` and `init` write through the one writer."""

from pathlib import Path

import medmagi
from tests.support.limited import with_room_for


def test_an_export_to_a_full_disk_leaves_no_file_and_can_be_tried_again(cli):
    sentences = [f"Zelvatrin eased migraine in clinic {number}." for number in range(120)]
    Path("a.txt").write_text(text := " ".join(sentences))
    export = ["runs", "export", medmagi.check(text, Path("a.txt")).run_id, "--out", "to/run.json"]
    Path("to").mkdir()
    Path("to/.medmagi-0123abcd.part").write_text("left by a kill")
    assert cli(*export).code == 0
    size = Path("to/run.json").stat().st_size
    Path("to/run.json").unlink()
    full = with_room_for(size - 1, *export)
    assert full.returncode == 2 and "Cannot write to/run.json" in full.stderr
    assert list(Path("to").iterdir()) == []
    assert cli(*export).code == 0


def test_init_keeps_a_config_that_was_edited(cli):
    cli("init")
    cli("init", "--force")
    config = Path("medmagi.toml")
    config.write_text(edited := config.read_text() + "limit = 3\n")
    assert "medmagi-earlier-1.toml" in cli("init", "--force").err
    assert [path.read_text() for path in Path().glob("*earlier*")] == [edited]
