"""Manifests and plans, as lines for a reader."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from lsa_dask.cli.terminal import cell, table
from lsa_dask.settings import flag

Manifest = Mapping[str, Any]
Row = tuple[str, str]

INPUTS_SHOWN = 8
_TERM_FILTERS = {
    "numbers": "as numbers",
    "stop_words": "as stop words",
    "start_words": "outside --start-words",
    "too_long": "as too long",
}
_ROW_FILTERS = {
    "filtered_rows": "by --where",
    "rejected_rows": "as malformed",
    "duplicate_rows": "as duplicates",
}


def of_model(manifest: Manifest) -> list[str]:
    counts = manifest["counts"]
    dropped = [
        f"{n:,} {_TERM_FILTERS.get(name) or 'by ' + flag(name)}"
        for name, n in counts["dropped_terms"].items()
        if n
    ]
    variance = sum(manifest["spectrum"]["variance_ratios"])
    facts = [
        ("Model", manifest["id"]),
        *_reading(manifest),
        ("Terms", f"{counts['terms']:,}, in {counts['cells']:,} non-zero cells"),
        ("Terms dropped", "; ".join(dropped) or "none"),
        ("Dimensions", f"{manifest['k']:,}, with {variance:.1%} of the variance"),
        ("Solver", _solver(manifest["convergence"])),
        *_refresh(manifest.get("refresh")),
        ("Time", _time(manifest["timings"])),
    ]
    return [*table(facts), "", *_components(manifest), *_notes(manifest)]


def of_transform(manifest: Manifest) -> list[str]:
    counts, total = manifest["counts"], manifest["counts"]["total_documents"]
    unknown = f"{cell(counts['unknown_tokens'])} of {cell(counts['tokens'])} ({counts['unknown_share']:.1%})"
    facts = [
        ("Model", manifest["model_id"]),
        *_reading(manifest),
        ("Unknown words", unknown),
        ("In the output", f"{total:,} {'row' if total == 1 else 'rows'} in all"),
        ("Time", _time(manifest["timings"])),
    ]
    return [*table(facts), *_notes(manifest)]


def of_settings(manifest: Manifest) -> list[str]:
    chosen = [(flag(name), _setting(v)) for name, v in manifest["settings"].items() if v not in (None, [])]
    return [f"Fitted {manifest['created']} by version {manifest['version']}, with:", *table(chosen)]


def of_plan(plan: Manifest) -> list[str]:
    facts = list(_inputs(plan.get("inputs", [])))
    for name, value in plan.items():
        if name not in ("inputs", "notes", "settings"):
            facts += _estimates(name, value)
    return [*table(facts), *_notes(plan)]


def _estimates(name: str, value: Any) -> Iterator[Row]:
    from dask.utils import format_bytes

    if isinstance(value, dict):
        for part, item in value.items():
            yield from _estimates(f"{name}: {part}", item)
        return
    text = format_bytes(int(value)) if "bytes" in name and isinstance(value, int | float) else cell(value)
    yield name.replace("_bytes", "").replace("_", " ").capitalize(), text


def _setting(value: Any) -> str:
    if isinstance(value, list) and len(value) > 8:
        return f"{cell(value[:8])} and {len(value) - 8:,} more"
    return cell(value) if isinstance(value, list | bool) else str(value)


def _reading(manifest: Manifest) -> Iterator[Row]:
    counts = manifest["counts"]
    yield from _inputs(manifest["inputs"])
    empty = f" ({counts['empty_documents']:,} with no kept term)" if counts["empty_documents"] else ""
    unit = "Sentences" if manifest.get("settings", {}).get("unit") == "sentence" else "Documents"
    yield unit, f"{counts['documents']:,}{empty}"
    if dropped := [f"{counts[name]:,} {why}" for name, why in _ROW_FILTERS.items() if counts.get(name)]:
        yield "Rows dropped", "; ".join(dropped)
    if counts.get("reused_shards"):
        yield "Reused", f"{counts['reused_shards']:,} of {counts['shards']:,} shards"


def _inputs(inputs: list[Manifest]) -> Iterable[Row]:
    lines = [_read_as(entry) for entry in inputs[:INPUTS_SHOWN]]
    if len(inputs) > INPUTS_SHOWN:
        lines.append(f"and {len(inputs) - INPUTS_SHOWN:,} more (--json lists them)")
    return [("" if i else "Read", line) for i, line in enumerate(lines)]


def _read_as(entry: Manifest) -> str:
    others = entry.get("files", 1) - 1
    place = f"{entry['path']} and {others:,} more" if others else entry["path"]
    how = [
        f"{name.replace('_', ' ')} {repr(value) if name in ('delimiter', 'quote') else cell(value)}"
        for name, value in entry.items()
        if name not in ("path", "files", "bytes", "rows", "format") and (value or name == "header")
    ]
    return f"{place} as {entry['format']}" + (f" ({'; '.join(how)})" if how else "")


def _solver(convergence: Manifest) -> str:
    passes = convergence["passes"]
    return (
        f"{'converged' if convergence['converged'] else 'NOT CONVERGED'} after {passes:,} "
        f"{'pass' if passes == 1 else 'passes'} in {convergence['precision']}; estimated error "
        f"{convergence['error']:.1e} (--tol {convergence['tol']:g}), residual {convergence['residual']:.1e}"
    )


def _refresh(refresh: Manifest | None) -> Iterator[Row]:
    if refresh:
        frame = "in its frame" if refresh["aligned"] else "on new axes"
        terms = f"{refresh['new_terms']:,} new terms, {refresh['removed_terms']:,} gone"
        yield "Refreshed", f"from {refresh['from']}, {frame}; {terms}; drift {refresh['drift']:.1%}"


def _time(timings: Mapping[str, float]) -> str:
    stages = ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in timings.items() if stage != "total")
    return f"{timings['total']:.2f} s ({stages})"


def _components(manifest: Manifest) -> list[str]:
    spectrum = manifest["spectrum"]
    leading = zip(
        spectrum["singular_values"], spectrum["variance_ratios"], manifest["leading_terms"], strict=False
    )
    rows = [(i, value, f"{ratio:.1%}", terms) for i, (value, ratio, terms) in enumerate(leading, 1)]
    return table(rows, ["#", "Singular value", "Variance", "Leading terms"], ">>><")


def _notes(manifest: Manifest) -> list[str]:
    notes = [f"Note: {note}" for note in manifest.get("notes", [])]
    return ["", *notes] if notes else []
