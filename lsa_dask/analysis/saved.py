"""Opens a saved analysis of any kind."""

import os
from collections.abc import Mapping
from typing import Any

from lsa_dask.analysis.clusters import Clusters
from lsa_dask.analysis.discriminant import Discriminant
from lsa_dask.analysis.documents import check_model
from lsa_dask.analysis.result import Result
from lsa_dask.analysis.topics import Topics
from lsa_dask.errors import InputError
from lsa_dask.storage import Location
from lsa_dask.storage.manifest import committed, describe
from lsa_dask.store.model import StoredModel

KINDS: dict[str, type[Result[Any]]] = {kind.KIND: kind for kind in (Topics, Clusters, Discriminant)}


def open_results(
    model: StoredModel, given: Any, storage_options: Mapping[str, Any] | None
) -> list[Result[Any]]:
    """`given` is a result or its folder, or a list of those."""
    results = []
    for each in given if isinstance(given, list | tuple) else [given]:
        if not isinstance(each, Result | str | os.PathLike):
            raise InputError(
                f"`with_` takes topics, clusters, discriminants or their folders, not {type(each).__name__}."
            )
        results.append(
            open_result(model, each if isinstance(each, Result) else Location(each, storage_options))
        )
    return results


def open_result(model: StoredModel, source: Result[Any] | Location) -> Result[Any]:
    """Topics, clusters or a discriminant, which must be this model's."""
    if isinstance(source, Result):
        check_model(model, source.folder or type(source).__name__, source.manifest["model_id"])
        return source
    manifest = committed(source)
    if manifest and manifest["kind"] in KINDS:
        return KINDS[manifest["kind"]].load(model, source)
    found = f"holds {describe(manifest['kind'])}" if manifest else "holds no finished result"
    raise InputError(
        f"{source} {found if source.exists() else 'does not exist'}. Give a folder that `topics`, `cluster` "
        "or `discriminant` wrote."
    )
