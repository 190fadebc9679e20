"""Reading the manifest, whose presence makes a folder complete."""

from typing import Any

from lsa_dask.errors import InputError
from lsa_dask.storage.batch import sizes
from lsa_dask.storage.failures import MissingError
from lsa_dask.storage.layout import JOURNAL, MANIFEST, MARKER, is_inside
from lsa_dask.storage.location import Location


def read_manifest(folder: Location, kind: str) -> dict[str, Any]:
    """The manifest of a complete folder of this kind."""
    seen = None
    while True:
        manifest = committed(folder)
        if manifest is None:
            raise InputError(_why_no_manifest(folder, kind))
        if manifest["kind"] != kind:
            raise InputError(
                f"{folder} holds {describe(manifest['kind'])}. Give the folder of {describe(kind)}."
            )
        damage = _damage(folder, manifest)
        if damage is None:
            return manifest
        # A commit may have happened while we looked: only the same fault twice is a fault.
        if seen == (manifest, damage):
            raise InputError(
                f"{folder} is damaged: {damage}. Restore it, or write it again with --overwrite."
            )
        seen = manifest, damage


def committed(folder: Location) -> dict[str, Any] | None:
    """The manifest as written, if there is one. Its files are not checked."""
    if (folder / MANIFEST).size() is None:
        return None
    manifest = (folder / MANIFEST).read_json()
    files = manifest.get("files") if isinstance(manifest, dict) else None
    if not isinstance(files, dict) or "kind" not in manifest or not all(map(is_inside, files)):
        raise InputError(f"{folder / MANIFEST} is not a manifest of lsa-dask. Check the path, or restore it.")
    return manifest


def read_journal(folder: Location) -> dict[str, Any] | None:
    """The plan of a commit that has begun and not been tidied up after."""
    try:
        return (folder / JOURNAL).read_json()
    except MissingError:
        return None


def describe(kind: str) -> str:
    return "a model" if kind == "model" else f"a `{kind}` output"


def _damage(folder: Location, manifest: dict[str, Any]) -> str | None:
    listed = manifest["files"]
    wrong = {name: size for name, size in sizes(folder, listed).items() if size != listed[name]}
    if wrong and (journal := read_journal(folder)) and journal["generation"] == manifest.get("generation"):
        # Files with fixed names are swapped just after the manifest.
        wrong = {name: size for name, size in wrong.items() if name not in journal["replace"].values()}
    for name, size in wrong.items():
        return f"{name} is missing" if size is None else f"{name} has {size:,} bytes, not {listed[name]:,}"
    return None


def _why_no_manifest(folder: Location, kind: str) -> str:
    if any(name.startswith(MARKER) for name in folder.children()):
        return (
            f"{folder} is incomplete: the job that writes it is still running, or was stopped. "
            "Wait for it, or run it again to resume."
        )
    cause = f"has no {MANIFEST}" if folder.exists() else "does not exist"
    return f"{folder} {cause}. Give the folder of {describe(kind)}."
