"""`LSA`: the whole of `fit`, from raw texts, as a transformer."""

import os
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from lsa_dask.estimators import texts
from lsa_dask.estimators.base import Transformer, map_parts, padded, warn_of_error, warn_of_rank
from lsa_dask.estimators.held import HeldModel, read_vectors, temporary_model
from lsa_dask.estimators.parameters import naming, settings_of
from lsa_dask.estimators.placement import placed

Words = str | os.PathLike[str] | Iterable[str]


class LSA(Transformer):
    """Latent Semantic Analysis: from texts, or lists of tokens, to float32 vectors of length 1.

    A text with no known term gets a zero vector. The fitted estimator holds all that it needs, and keeps
    neither the training texts nor any file.

    Parameters
    ----------
    n_components : the number of columns in the output, unless `resolution` keeps fewer. Those beyond the
        matrix's rank are zero.
    random_state : seeds the solver's random start.
    shared_dir : on a cluster of several machines, a folder or URL that all of them can write, for the
        fit's temporary files.

    The others are the fields of `lsa_dask.Settings`, and None leaves one to the `preset`. Under
    `global_weight="mutual-information"`, `y` gives the classes.

    Attributes
    ----------
    terms_ : the terms, sorted.
    components_ : the loadings of those terms, with a row for each component.
    singular_values_ : one for each component.
    variance_ratio_ : each component's share of the weighted matrix's squared norm.
    n_components_ : the number of components that are not zero.
    info_ : the fit's settings, counts, notes, convergence and timings.
    """

    def __init__(
        self,
        n_components: int = 100,
        *,
        preset: str = "default",
        language: str | None = None,
        stop_words: Words | None = None,
        start_words: Words | None = None,
        synonyms: Words | None = None,
        phrases: Words | None = None,
        stem: bool | None = None,
        tokenizer: str | None = None,
        min_length: int | None = None,
        keep_numbers: bool | None = None,
        ngrams: int | None = None,
        window: int | None = None,
        min_df: float | None = None,
        max_df: float | None = None,
        max_terms: int | None = None,
        local_weight: str | None = None,
        global_weight: str | None = None,
        window_weight: str | None = None,
        normalize: str | None = None,
        center: bool | None = None,
        resolution: str | None = None,
        scaling: str = "unit",
        tol: float = 1e-3,
        random_state: int | np.random.RandomState | None = 0,
        workers: int | None = None,
        memory: int | str | None = None,
        shard_size: int | str | None = None,
        work_dir: str | None = None,
        scheduler: str | None = None,
        shared_dir: str | None = None,
    ) -> None:
        self.n_components = n_components
        self.preset = preset
        self.language = language
        self.stop_words = stop_words
        self.start_words = start_words
        self.synonyms = synonyms
        self.phrases = phrases
        self.stem = stem
        self.tokenizer = tokenizer
        self.min_length = min_length
        self.keep_numbers = keep_numbers
        self.ngrams = ngrams
        self.window = window
        self.min_df = min_df
        self.max_df = max_df
        self.max_terms = max_terms
        self.local_weight = local_weight
        self.global_weight = global_weight
        self.window_weight = window_weight
        self.normalize = normalize
        self.center = center
        self.resolution = resolution
        self.scaling = scaling
        self.tol = tol
        self.random_state = random_state
        self.workers = workers
        self.memory = memory
        self.shard_size = shard_size
        self.work_dir = work_dir
        self.scheduler = scheduler
        self.shared_dir = shared_dir

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit a space to texts: a list, array or Series of them, in memory or in Dask."""
        self._fit(X, y, want_vectors=False)
        return self

    @property
    def terms_(self) -> np.ndarray:
        return self._model.terms()

    @property
    def components_(self) -> np.ndarray:
        return self._model.axes().T

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _fit_transform(self, X: Any, y: Any) -> np.ndarray:
        return padded(self._fit(X, y, want_vectors=True), self._model.width)

    def _fit(self, X: Any, y: Any, want_vectors: bool) -> Any:
        parameters = self.get_params()
        given = {name: value for name, value in parameters.items() if name != "shared_dir"}
        supervised = str(self.global_weight).lower().replace("_", "-") == "mutual-information"
        given |= {"text": texts.TEXT, "label": texts.LABEL if supervised else None, "snippet": 0}
        with (
            naming(parameters),
            placed(settings_of(given)) as settings,
            temporary_model(texts.as_table(X, y, supervised), settings, self.shared_dir) as stored,
        ):
            # Under a lower resolution the data decides the width, as it was asked to.
            width = settings.k if settings.resolution == "high" else stored.k
            self._model = HeldModel.of(stored, width)
            vectors = read_vectors(stored) if want_vectors else None

        manifest = stored.manifest
        self.info_ = {
            name: manifest[name] for name in ("settings", "counts", "notes", "convergence", "timings")
        }
        self.singular_values_ = padded(stored.frame.sigma.copy(), width)
        self.variance_ratio_ = padded(np.array(manifest["spectrum"]["variance_ratios"]), width)
        self.n_components_ = stored.k
        warn_of_rank(stored.k, width)
        warn_of_error(manifest["convergence"]["error"], settings.tol)
        return vectors

    def _transform(self, X: Any) -> np.ndarray:
        return _fold_in(X, self._model, self.workers)

    def _transform_lazily(self, X: Any) -> Any:
        return map_parts(_fold_in, *texts.parts_of(X), self._model, self._model.width, np.float32)


def _fold_in(X: Any, model: HeldModel, workers: int | None = 1) -> np.ndarray:
    """One thread suits a Dask collection's part, since Dask runs the parts side by side."""
    return padded(model.transform(texts.as_array(X), workers), model.width)
