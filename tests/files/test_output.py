"""The one writer: whole or not at all, and never at the cost of a user's work."""

import subprocess
import sys
from pathlib import Path

import pytest

from medmagi.errors import InputError
from medmagi.files.output import Writer

OUT = Path("work/out.txt")


@pytest.fixture
def notes():
    OUT.parent.mkdir()
    return []


@pytest.fixture
def writer(notes):
    return Writer(Path("data"), "test", notes.append)


def folder():
    return {path.name: path.read_bytes() for path in OUT.parent.iterdir()}


def test_its_own_untouched_file_is_replaced_with_no_copy(writer, notes):
    writer.write(OUT, b"one")
    writer.write(OUT, b"two")
    assert (folder(), notes) == ({"out.txt": b"two"}, [])


def test_a_users_file_and_a_changed_one_are_kept_and_named(writer, notes):
    OUT.write_bytes(b"mine")
    OUT.chmod(0o600)
    writer.write(OUT, b"one")
    OUT.write_bytes(b"One")
    writer.write(OUT, b"two")
    kept = {"out-earlier-1.txt": b"mine", "out-earlier-2.txt": b"One"}
    assert folder() == {"out.txt": b"two", **kept}
    assert all(name in note for name, note in zip(kept, notes, strict=True))
    assert {path.stat().st_mode & 0o777 for path in OUT.parent.iterdir()} == {0o600}


def test_a_save_made_while_the_draft_is_written_is_kept(writer):
    writer.write(OUT, b"one")
    with writer.open(OUT) as file:
        file.write(b"two")
        OUT.write_bytes(b"typed")
    assert folder() == {"out.txt": b"two", "out-earlier-1.txt": b"typed"}


def test_another_commands_file_is_kept(writer, notes):
    Writer(writer.home, "other", notes.append).write(OUT, b"one")
    writer.write(OUT, b"two")
    assert folder()["out-earlier-1.txt"] == b"one"


@pytest.mark.parametrize("content", [b"", b"same"])
def test_nothing_is_copied_where_nothing_would_be_lost(writer, content):
    OUT.write_bytes(content)
    writer.write(OUT, b"same")
    assert folder() == {"out.txt": b"same"}


def test_a_data_folder_that_cannot_be_written_only_costs_a_copy(writer):
    writer.home.write_text("a file")
    writer.write(OUT, b"one")
    writer.write(OUT, b"two")
    assert folder() == {"out.txt": b"two", "out-earlier-1.txt": b"one"}


def test_a_failed_write_leaves_nothing(writer):
    with pytest.raises(InputError, match="No space"), writer.open(OUT) as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert folder() == {}


def test_a_missing_folder_is_not_made(writer):
    with pytest.raises(InputError, match="its folder exists"):
        writer.write(Path("nowhere/out.txt"), b"one")
    assert not Path("nowhere").exists()


def test_a_draft_is_cleared_once_its_process_is_killed_and_no_sooner(writer):
    program = (
        "from pathlib import Path; from medmagi.files.output import replacing\n"
        "with replacing(Path('work/other.txt')): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        process.stdout.readline()
        writer.write(OUT, b"one")
        assert len(list(OUT.parent.glob("*.part"))) == 1
        process.kill()
    writer.write(OUT, b"two")
    assert folder() == {"out.txt": b"two"}
