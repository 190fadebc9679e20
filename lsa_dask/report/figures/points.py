"""Documents and terms as the rows of a scatter plot, and the legend of their colours."""

from collections.abc import Sequence

import numpy as np

from lsa_dask.report.colours import Colouring, shown_as
from lsa_dask.report.contents import MOST_COLUMNS, Contents
from lsa_dask.report.figures.vega import Expression as E
from lsa_dask.report.figures.vega import Spec, mark
from lsa_dask.report.survey import Survey
from lsa_dask.report.text import SNIPPET, counted, name_of, plain, tail

LEGEND_WIDTH = 250
_STEPS = 9999  # coordinates travel as whole numbers, which are short
_FORMS = 8
_LABEL = 22


def spread(n: int) -> np.ndarray:
    """Heights between −1 and 1 that part the points of a plot with one dimension."""
    return (np.arange(n) * 0.6180339887 + 0.3) % 1 * 2 - 1


def extent(survey: Survey) -> Spec:
    """For each dimension: the range of all rows, and what one step of a coordinate is worth."""
    low, high = survey.low, survey.high
    if len(low) == 1:
        low, high = np.append(low, -1), np.append(high, 1)
    reach = np.maximum(np.maximum(high, -low), 1e-30)
    return {
        "low": low.tolist(),
        "high": high.tolist(),
        "reach": reach.tolist(),
        "step": (reach / _STEPS).tolist(),
    }


def of_documents(contents: Contents, colourings: Sequence[Colouring]) -> list[Spec]:
    survey, rows = contents.documents, []
    for i, (record, vector) in enumerate(zip(survey.records, _coordinates(survey), strict=True)):
        name = name_of(record, contents.sentences)
        rows.append(
            {
                "term": 0,
                "name": name,
                "label": tail(name, _LABEL),
                "text": plain(record.get("snippet"), SNIPPET),
                "kept": [shown_as(record[column]) for column in contents.columns[:MOST_COLUMNS]],
                "groups": [colouring.groups[i] for colouring in colourings],
                "v": vector,
            }
        )
    return shuffled(rows)


def of_terms(contents: Contents) -> list[Spec]:
    return [
        {
            "term": 1,
            "name": plain(record["term"]),
            "label": plain(record["term"], _LABEL),
            "text": f"in {counted(record['df'], contents.noun)}",
            "forms": [plain(form) for form in record["forms"][1:_FORMS]],
            "v": vector,
        }
        for record, vector in zip(contents.terms.records, _coordinates(contents.terms), strict=True)
    ]


def shuffled(rows: list[Spec]) -> list[Spec]:
    """In input order, the last class would cover the others."""
    return [rows[i] for i in np.random.default_rng(0).permutation(len(rows))]


def declared(contents: Contents) -> str:
    """Which documents the points are."""
    drawn, everything = len(contents.documents.rows), counted(contents.n_documents, contents.noun)
    if contents.n_documents < contents.model.manifest["counts"]["documents"]:
        everything += " with a kept term"
    return f"a random sample of {drawn:,} of the {everything}" if contents.sampled else f"all {everything}"


def legend(title: E, opacity: E | float = 1) -> list[Spec]:
    """Marks for the data "legend", whose rows have a `row` from 1, a `label`, a `colour` and a `shape`."""
    y, width = E("8 + 18 * datum.row"), LEGEND_WIDTH - 44
    return [
        mark("text", x=E("width + 20"), y=6, text=title, fontWeight="bold", limit=width),
        mark(
            "symbol",
            "legend",
            {"name": "swatches"},
            x=E("width + 26"),
            y=y,
            size=90,
            opacity=opacity,
            cursor="pointer",
            fill={"field": "colour"},
            shape={"field": "shape"},
        ),
        mark(
            "text",
            "legend",
            {"name": "entries"},
            x=E("width + 38"),
            y=y,
            text={"field": "label"},
            limit=width,
            opacity=opacity,
            tooltip=E("{name: datum.label}"),
            cursor="pointer",
        ),
    ]


def _coordinates(survey: Survey) -> list[list[int]]:
    vectors = survey.vectors
    if vectors.shape[1] == 1:
        vectors = np.column_stack([vectors, spread(len(vectors))])
    return np.rint(vectors / extent(survey)["step"]).astype(int).tolist()
