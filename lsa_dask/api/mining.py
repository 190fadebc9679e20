"""Topics, clusters and discriminants of a model."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lsa_dask.api.space import Path, Space
from lsa_dask.errors import InputError
from lsa_dask.runtime import Progress
from lsa_dask.settings.resolve import Config
from lsa_dask.storage import Location

if TYPE_CHECKING:
    from lsa_dask.analysis.clusters import Clusters
    from lsa_dask.analysis.discriminant import Discriminant
    from lsa_dask.analysis.job import Call
    from lsa_dask.analysis.topics import Topics


class Mining(Space):
    """Each analysis writes to the folder or URL `output` if it is given one, and takes the run settings."""

    def topics(
        self,
        n: int | None = None,
        output: Path | None = None,
        *,
        from_: "Path | Topics | None" = None,
        config: Config = None,
        progress: Progress | None = None,
        **settings: Any,
    ) -> "Topics":
        """`n` varimax-rotated topics: by default 25, or k if that is less.

        Those that match topics of `from_`, which may be another model's, keep their numbers.
        """
        from lsa_dask.analysis.topics import Topics, find_topics

        call = self._call(output, settings, config, progress)
        if from_ is None or isinstance(from_, Topics):
            return find_topics(call, n, from_)
        if not isinstance(from_, str | os.PathLike):
            raise InputError(f"`from_` takes topics or their folder, not {type(from_).__name__}.")
        return find_topics(call, n, Location(from_, call.settings.storage_options))

    def cluster(
        self,
        n: int | None = None,
        output: Path | None = None,
        *,
        seed: int = 0,
        config: Config = None,
        progress: Progress | None = None,
        **settings: Any,
    ) -> "Clusters":
        """k-means over unit document vectors. Without `n`, the count is chosen from the data."""
        from lsa_dask.analysis.clusters import find_clusters

        return find_clusters(self._call(output, settings, config, progress), n, seed)

    def discriminant(
        self,
        label: str | None = None,
        output: Path | None = None,
        *,
        labels: Any = None,
        test: Any = None,
        seed: int = 0,
        config: Config = None,
        progress: Progress | None = None,
        **settings: Any,
    ) -> "Discriminant":
        """Fisher's linear discriminant of the classes in the column `label`.

        That is a kept column, or one of `labels`: a path, table or DataFrame with an id column, or a dict or
        Series from id to label. `test`, such as "split=test", names the rows to hold out. Without it all
        labelled rows are trained on, and accuracy comes from five-fold cross-validation.
        """
        from lsa_dask.analysis.discriminant import find_discriminant
        from lsa_dask.analysis.discriminant.source import READING

        call = self._call(output, settings, config, progress, "id", *READING)
        # How the model's input was written says nothing of the labels.
        as_given: dict[str, Any] = {name: settings.get(name) for name in READING}
        call = call._replace(settings=replace(call.settings, **as_given))
        return find_discriminant(call, label, labels, test, seed)

    def load_result(self, path: Path, storage_options: dict[str, Any] | None = None) -> Any:
        """Open the `Topics`, `Clusters` or `Discriminant` that this model wrote to a folder."""
        from lsa_dask.analysis.saved import open_result

        return open_result(self.stored, Location(path, storage_options or self.stored.folder.storage_options))

    def _call(
        self,
        output: Path | None,
        given: dict[str, Any],
        config: Config,
        progress: Progress | None,
        *also: str,
    ) -> "Call":
        from lsa_dask.analysis.job import Call

        settings = self._run_settings(given, config, *also)
        folder = None if output is None else Location(output, settings.storage_options)
        return Call(self.stored, folder, settings, progress)
