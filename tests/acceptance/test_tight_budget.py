"""With a few hundred kilobytes for each task, a small corpus takes every path that a huge one does."""

import numpy as np
import pytest

from lsa_dask.runtime import base
from lsa_dask.runtime.budget import INTERPRETER
from tests.acceptance.support import assert_same_model, themed_corpus, write_corpus

SHAPES = {"tall": (5000, 700), "wide": (500, 6000)}
SHARDS = {"tall": "1MB", "wide": "20kB"}


@pytest.mark.parametrize(
    ("shape", "where", "settings"),
    [
        ("tall", "threads", {}),
        ("wide", "threads", {"center": True, "max_terms": 1500, "scaling": "unit"}),
        ("tall", "threads", {"window": 2}),
        ("tall", "threads", {"unit": "sentence", "normalize": "pivoted"}),
        ("tall", "cluster", {"center": True, "global_weight": "mutual-information", "label": "theme"}),
        ("wide", "cluster", {}),
    ],
)
def test_a_tight_budget_changes_nothing(fit, tmp_path, monkeypatch, request, shape, where, settings):
    texts, themes = themed_corpus(0, *SHAPES[shape])
    texts = [text.replace("0 w", "0! W") for text in texts]
    source = write_corpus(tmp_path / "in", texts, theme=themes)
    settings = settings | {"k": 6, "tol": 1e-6, "min_df": 1}
    roomy = fit(source, **settings)

    monkeypatch.setattr(base, "LEAST_TASK", 0)
    if where == "cluster":
        settings["scheduler"] = request.getfixturevalue("client").scheduler.address
    memory = INTERPRETER + (1_500_000 if where == "cluster" else 3_000_000)
    tight = fit(source, memory=memory, workers=2, shard_size=SHARDS[shape], **settings)

    assert tight.manifest["convergence"]["side"] == ("terms" if shape == "tall" else "documents")
    assert len(list((tight.folder / "terms").iterdir())) > 1 or shape == "tall"
    assert (
        len(list((tight.folder / "documents").iterdir())) > tight.manifest["counts"]["shards"]
        or shape == "wide"
    )
    assert tight.documents.drop_columns("vector").equals(roomy.documents.drop_columns("vector"))
    np.testing.assert_allclose(tight.terms["weight"], roomy.terms["weight"], atol=1e-12)
    assert_same_model(tight, roomy, least=1)
