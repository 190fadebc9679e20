"""The templates, and the short one that a notebook shows for a model."""

from functools import cache
from typing import Any

import jinja2

from lsa_dask.report import facts
from lsa_dask.report.text import counted, plain


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lsa_dask.report", "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(plain=plain, counted=counted, percent="{:.1%}".format)
    return environment


def summary(manifest: dict[str, Any]) -> str:
    return templates().get_template("summary.html").render(manifest=manifest, facts=facts)
