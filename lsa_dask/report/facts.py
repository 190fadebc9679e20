"""What went into a model, as rows of text."""

from typing import Any

from lsa_dask.report.text import counted, plain
from lsa_dask.settings import flag

Manifest = dict[str, Any]
Rows = list[tuple[str, str]]

_INPUTS_SHOWN = 8
_LONG = 400
_WORD_LISTS = ("stop_words", "start_words", "synonyms", "phrases")


def headline(manifest: Manifest) -> Rows:
    """A figure and what it counts."""
    counts, unit = manifest["counts"], manifest["settings"]["unit"]
    sizes = (counts["documents"], unit), (counts["terms"], "term"), (manifest["k"], "dimension")
    return [
        *((f"{n:,}", noun + "s" * (n != 1)) for n, noun in sizes),
        (f"{sum(manifest['spectrum']['variance_ratios']):.1%}", "of the variance"),
    ]


def read(manifest: Manifest) -> Rows:
    settings, inputs, solver = manifest["settings"], manifest["inputs"], manifest["convergence"]
    rows = [("" if i else "Input", _input(each)) for i, each in enumerate(inputs[:_INPUTS_SHOWN])]
    if len(inputs) > _INPUTS_SHOWN:
        rows.append(("", f"and {len(inputs) - _INPUTS_SHOWN:,} more"))
    matrix = f"{settings['unit']}s × terms, {counted(manifest['counts']['cells'], 'non-zero cell')}"
    weights = f"{settings['local_weight']} × {settings['global_weight']}, rows normalised by "
    weights += settings["normalize"] + (", centred" if settings["center"] else "")
    if settings["window"]:
        matrix = f"terms × terms within {counted(settings['window'], 'token')}; documents are folded in"
        weights = f"{settings['window_weight']} for co-occurrences; for documents, {weights}"
    rows += [("Matrix", matrix), ("Weights", weights.replace("normalised by none", "not normalised"))]
    outcome = "converged" if solver["converged"] else "did NOT converge"
    passes = f"{solver['passes']:,} {'pass' if solver['passes'] == 1 else 'passes'}"
    accuracy = f"estimated error {solver['error']:.1e} (--tol {solver['tol']:g})"
    rows.append(("Solver", f"{outcome} in {passes}; {accuracy}"))
    if refresh := manifest.get("refresh"):
        rows.append(
            ("Refreshed", f"from the model {refresh['from']}, with a drift of {refresh['drift']:.1%}")
        )
    return rows


def dropped(manifest: Manifest) -> Rows:
    """How many, and why."""
    counts, settings = manifest["counts"], manifest["settings"]
    rows = {
        "filtered_rows": ("row", "left out by --where"),
        "rejected_rows": ("row", "malformed"),
        "duplicate_rows": ("row", "replaced by a later one with the same id"),
        "empty_documents": (settings["unit"], "no kept term, so not shown"),
    }
    terms = {
        "min_df": f"too rare (--min-df {settings['min_df']})",
        "max_df": f"too common (--max-df {settings['max_df']})",
        "max_terms": f"beyond --max-terms {settings['max_terms']}",
        "min_length": f"too short (--min-length {settings['min_length']})",
        "too_long": "too long to be words",
        "numbers": "numbers",
        "stop_words": "stop words",
        "start_words": "not in --start-words",
    }
    return [
        *((counted(counts[name], noun), why) for name, (noun, why) in rows.items() if counts.get(name)),
        *((counted(n, "term"), terms.get(name, name)) for name, n in counts["dropped_terms"].items() if n),
    ]


def settings(manifest: Manifest) -> Rows:
    chosen = {name: value for name, value in manifest["settings"].items() if value not in (None, [], {})}
    chosen |= {name: _file_name(chosen[name]) for name in _WORD_LISTS if isinstance(chosen.get(name), str)}
    return [(flag(name), plain(_setting(value), _LONG)) for name, value in chosen.items()]


def _setting(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _input(entry: Manifest) -> str:
    name, others = _file_name(str(entry["path"])), entry.get("files", 1) - 1
    return plain(name) + (f" and {others:,} more" if others else "") + f" ({entry['format']})"


def _file_name(path: str) -> str:
    """A page gets passed around, and folders say who and where its author is."""
    return path.replace("\\", "/").rpartition("/")[2]
