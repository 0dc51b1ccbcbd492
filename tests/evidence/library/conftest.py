import pytest

import medmagi
from medmagi.evidence.library import scanning


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "papers").mkdir()
    return tmp_path / "papers"


@pytest.fixture
def search(folder):
    return lambda query, **options: medmagi.search(query, library=folder, **options)


@pytest.fixture
def ids(search):
    return lambda query, **options: [found.id for found in search(query, **options).documents]


@pytest.fixture
def files_read(monkeypatch):
    """The names of the files that this process reads into an index."""
    names, read = [], scanning.read_entries

    def recorded(path, name, encoding):
        names.append(name)
        return read(path, name, encoding)

    monkeypatch.setattr(scanning, "read_entries", recorded)
    return names
