"""What `runs delete --all` removes besides the runs."""

import shutil

from medmagi.evidence.library import folders
from medmagi.files.output import RECEIPTS
from medmagi.store import Store

# Emptied, or holding only locks and times.
_BOOKKEEPING = ("medmagi.db", "pace-v1.db", "token-v1.lock", "running", "locks")


def clear(store: Store) -> list[str]:
    """Returns the paths that are left in the data folder."""
    home = store.path.parent
    for folder in folders.index_folders(home):
        folders.remove(folder)
    shutil.rmtree(home / RECEIPTS, ignore_errors=True)
    # A run that is under way may be using an upload, a decision or a cached reply.
    if not store.runs():
        store.erase_the_rest()
        for folder in home.glob("screenings/" + "[0-9a-f]" * 10):
            shutil.rmtree(folder, ignore_errors=True)
    inner = (folders.LIBRARIES, "screenings")
    left = [path for name in inner for path in home.glob(f"{name}/*") if path.suffix != ".lock"]
    left += [path for path in home.iterdir() if not path.name.startswith(_BOOKKEEPING + inner)]
    return sorted(map(str, left))
