"""Every setting, with its default, its check and its help."""

from dataclasses import dataclass, field, fields
from typing import Any

from lsa_dask.errors import InputError
from lsa_dask.settings import values as v

AUTO_ENCODING = "auto:"
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "sklearn": {
        "tokenizer": "sklearn",
        "language": "none",
        "keep_numbers": True,
        "min_df": 1,
        "local_weight": "count",
        "global_weight": "smooth-idf",
    },
    "sas": {"min_df": 4, "normalize": "none", "scaling": "unit", "resolution": "low"},
    "raw": {
        "language": "none",
        "min_length": 1,
        "keep_numbers": True,
        "min_df": 1,
        "local_weight": "count",
        "global_weight": "none",
        "normalize": "none",
    },
}


def _setting(group: str, default: Any, convert: v.Converter, value: str, help: str) -> Any:
    return field(default=default, metadata={"group": group, "convert": convert, "value": value, "help": help})


def _switch(group: str, default: bool, help: str) -> Any:
    return _setting(group, default, v.switch, "", help)


def _choice(group: str, choices: str, help: str) -> Any:
    """The first choice is the default."""
    names = choices.split()
    return _setting(group, names[0], v.one_of(*names), "|".join(names), help)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What a job does. The groups follow its stages: input, terms, space, output, and how it is run."""

    preset: str = _choice("preset", " ".join(PRESETS), "the settings to start from")

    text: tuple[str, ...] = _setting("input", (), v.strings, "COL", "the text column; repeat to join several")
    id: str | None = _setting("input", None, v.string, "COL", "the column that identifies a document")
    keep: tuple[str, ...] = _setting("input", (), v.strings, "COL", "a column to carry to the output")
    label: str | None = _setting("input", None, v.string, "COL", "the class column; it is also kept")
    where: tuple[str, ...] = _setting("input", (), v.conditions, "COL=VALUE", "read matching rows only")
    lines: bool = _switch("input", False, "each line of a text file is a document")
    counts: bool = _switch("input", False, "the input is a matrix: (id, term, count) rows or Matrix Market")
    delimiter: str | None = _setting("input", None, v.string, "CHAR", "the field separator of a text table")
    quote: str | None = _setting("input", None, v.string, "CHAR", "its quote character, or none")
    encoding: str | None = _setting("input", None, v.string, "NAME", "the encoding of text files")
    header: bool | None = _setting("input", None, v.switch, "", "whether a table has a row of column names")
    skip_rows: int | None = _setting("input", None, v.whole(0), "N", "lines to skip above a table")
    sheet: str | None = _setting("input", None, v.string, "NAME", "the sheet of a workbook to read")
    on_error: str = _choice("input", "stop skip", "what to do with a malformed record")
    on_duplicate: str = _choice("input", "stop last", "what to do when an id occurs twice")

    language: str = _setting("terms", "english", v.string, "NAME", "chooses stop words and stemmer, or none")
    stop_words: str | tuple[str, ...] | None = _setting(
        "terms", None, v.word_list, "FILE", "words to drop in place of the language's, or none"
    )
    start_words: str | tuple[str, ...] | None = _setting(
        "terms", None, v.word_list, "FILE", "keep only these words"
    )
    synonyms: str | tuple[str, ...] | None = _setting(
        "terms", None, v.word_groups, "FILE", "words to count as one term"
    )
    phrases: str | tuple[str, ...] | None = _setting(
        "terms", None, v.word_list, "FILE", "terms of several words"
    )
    stem: bool = _switch("terms", True, "merge the inflections of a word")
    tokenizer: str = _choice("terms", "words sklearn", "the rule that splits text")
    min_length: int = _setting("terms", 2, v.whole(1), "N", "drop shorter words")
    keep_numbers: bool = _switch("terms", False, "keep tokens that have no letter")
    ngrams: int = _setting("terms", 1, v.whole(1, 5), "N", "also count runs of up to N words")
    unit: str = _choice("terms", "document sentence", "what a row of the matrix is")
    window: int | None = _setting(
        "terms", None, v.whole(1, 1000), "N", "factor the co-occurrences of terms at most N words apart"
    )

    k: int = _setting("space", 100, v.whole(1), "K", "the number of dimensions")
    min_df: int | float = _setting("space", 2, v.count_or_share, "N", "drop terms in fewer documents")
    max_df: int | float = _setting("space", 1.0, v.count_or_share, "N", "drop terms in more documents")
    max_terms: int | None = _setting("space", None, v.whole(1), "N", "keep only the N commonest terms")
    local_weight: str = _choice("space", "log count binary sublinear", "the weight of a count")
    global_weight: str = _choice(
        "space", "entropy none idf smooth-idf mutual-information", "the weight of a term"
    )
    window_weight: str = _choice("space", "ppmi raw", "the weight of a co-occurrence count")
    normalize: str = _choice("space", "l2 none pivoted", "how rows are scaled before the SVD")
    center: bool = _switch("space", False, "subtract the mean row (PCA)")
    resolution: str = _choice("space", "high medium low", "how many of the k dimensions to keep")
    tol: float = _setting("space", 1e-3, v.between(1e-10, 0.5), "X", "largest relative singular value error")
    seed: int = _setting("space", 0, v.whole(0), "N", "seeds the solver's random start")
    align: bool = _switch("space", True, "with --from, write vectors in the earlier model's frame")

    scaling: str = _choice("output", "sigma none unit", "how written vectors are scaled")
    wide: bool = _switch("output", False, "write the columns svd_1 ... svd_k in place of vector")
    snippet: int = _setting("output", 200, v.whole(0), "N", "characters of each text to keep; 0 for none")

    overwrite: bool = _switch("run", False, "replace an earlier result")
    memory: int | None = _setting("run", None, v.size, "SIZE", "the memory budget (a worker's, on a cluster)")
    workers: int | None = _setting("run", None, v.whole(1, 4096), "N", "threads on this machine")
    shard_size: int | None = _setting("run", None, v.size, "SIZE", "text in each shard")
    work_dir: str | None = _setting("run", None, v.string, "DIR", "a local folder for what memory can't hold")
    scheduler: str | None = _setting("run", None, v.string, "ADDRESS|FILE", "run on this Dask scheduler")
    cluster: str | None = _setting("run", None, v.string, "FILE", "start this cluster, run on it and stop it")
    storage_options: dict[str, Any] | None = field(
        default=None, repr=False, metadata={"group": "run", "convert": v.table}
    )
    #: The input settings that came from an earlier model, and that nobody gave for these files.
    inherited: tuple[str, ...] = field(
        default=(), repr=False, compare=False, metadata={"group": "origin", "convert": v.strings}
    )

    def __post_init__(self) -> None:
        for spec in fields(self):
            value = getattr(self, spec.name)
            if value is None and spec.default is None:
                continue
            # Storage options may hold credentials.
            value = v.checked(flag(spec.name), spec.metadata["convert"], value, secret=not spec.repr)
            object.__setattr__(self, spec.name, value)
        self._check_together()

    def _check_together(self) -> None:
        if self.global_weight == "mutual-information" and not self.label:
            raise InputError("--global-weight mutual-information needs classes: add --label COL.")
        if type(self.min_df) is type(self.max_df) and self.min_df > self.max_df:
            raise InputError(
                f"--max-df {self.max_df} is below --min-df {self.min_df}, so no term would be kept. "
                "A whole number counts documents; write a share with a point, as in 0.5 or 1.0."
            )
        if self.scheduler and self.cluster:
            raise InputError("--scheduler joins a running cluster and --cluster starts one: give only one.")
        if self.counts and (self.window or self.ngrams > 1 or self.phrases or self.unit == "sentence"):
            raise InputError(
                "--counts input has no word order, which --window, --ngrams, --phrases and --unit sentence "
                "need. Fit on the text itself, or drop that setting."
            )
        if self.window and self.center:
            raise InputError(
                "--center subtracts the mean document, and --window factors no documents. Drop one."
            )
        if self.window and self.ngrams > 1:
            raise InputError("--window counts single words near each other: use --phrases, not --ngrams.")

    def of(self, *groups: str) -> dict[str, Any]:
        """The values in these groups, as JSON holds them."""
        chosen = {name: getattr(self, name) for name in names_in(*groups)}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in chosen.items()}


def names_in(*groups: str) -> list[str]:
    return [spec.name for spec in fields(Settings) if spec.metadata["group"] in groups]


def flag(name: str) -> str:
    return "-k" if name == "k" else "--" + name.replace("_", "-")
