"""Swapping one generation of files for the next, so that a stop at any step can be repaired.

The steps: record the plan in a journal; move the new files in; move the manifest in, which commits; swap the
files with fixed names; delete the old files; delete the journal. `settle` undoes a swap that stopped before
the manifest and finishes one that stopped after it.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any

from lsa_dask.storage.batch import place, remove_files, remove_if_empty, sizes
from lsa_dask.storage.layout import (
    JOURNAL,
    MANIFEST,
    MARKER,
    NEXT_MANIFEST,
    RUNNING,
    STAGED,
    STATE,
    WORK,
    is_inside,
)
from lsa_dask.storage.location import PARTIAL, Location
from lsa_dask.storage.manifest import committed, read_journal

_GENERATION = re.compile(r"-g[0-9a-f]{11}\.\w+$")
_DIGEST = re.compile("[0-9a-f]{16}")


def publish(
    folder: Location,
    manifest: dict[str, Any],
    moves: dict[str, str],
    old: list[str],
    check_lease: Callable[[], None],
) -> None:
    """`moves` maps staged files to their final names; `old` is what the previous manifest lists."""
    taken = set(old)
    add = {source: name for source, name in moves.items() if name not in taken}
    replace = {source: name for source, name in moves.items() if name in taken}
    pending = f"{NEXT_MANIFEST}/{manifest['generation']}"
    (folder / pending).write_json(manifest)
    check_lease()
    journal = {"generation": manifest["generation"], "replace": replace, "names": [*old, *add.values()]}
    (folder / JOURNAL).write_json(journal)

    place(folder, add)
    check_lease()
    # A job that takes the lease over deletes the pending manifest first, so this fails if we come too late.
    place(folder, {pending: MANIFEST})
    place(folder, replace)
    remove_files(folder, taken - set(manifest["files"]))
    remove_files(folder, [JOURNAL])


def settle(folder: Location) -> dict[str, Any] | None:
    """Leaves exactly the committed generation in view, and returns its manifest. Needs the lease."""
    (folder / NEXT_MANIFEST).remove()
    manifest = committed(folder)
    journal = read_journal(folder)
    if journal and manifest and journal["generation"] == manifest.get("generation"):
        waiting = sizes(folder, filter(is_inside, journal["replace"]))
        moves = {source: journal["replace"][source] for source in waiting if waiting[source] is not None}
        place(folder, {source: name for source, name in moves.items() if name in manifest["files"]})
    (folder / STAGED).remove()
    if journal:
        listed = manifest["files"] if manifest else {}
        remove_files(folder, [name for name in journal["names"] if is_inside(name) and name not in listed])
        remove_files(folder, [JOURNAL])
    return manifest


def sweep(folder: Location, listed: dict[str, int]) -> None:
    """Deletes what was kept for resuming. Files that we would not have named so are the user's."""
    names = [f"{STATE}/{name}" for name in (folder / STATE).files() if _DIGEST.search(name)]
    loose = [*folder.children(), *(f"{RUNNING}/{name}" for name in (folder / RUNNING).children())]
    names += [name for name in loose if name.endswith(PARTIAL) and _DIGEST.search(name)]
    remove_files(folder, [name for name in names if name not in listed])
    (folder / WORK).remove()
    remove_if_empty(folder, STATE)


def orphans(folder: Location, names: Iterable[str]) -> list[str]:
    """Earlier generations' files beside these, which nothing lists once their manifest is deleted."""
    found = []
    for top in {name.partition("/")[0] for name in names if "/" in name}:
        inside = (folder / top).files()
        if not any(MARKER in name for name in inside):
            found += [f"{top}/{name}" for name in inside if _GENERATION.search(name)]
    return found
