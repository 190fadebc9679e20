"""Writes the folders of the current format, and the answers that they give, for later releases to match.

Run `python -m tests.stored.freeze` once for each new format. What it has written never changes.
"""

import csv
import json
from pathlib import Path

import fsspec
import numpy as np

import lsa_dask
from lsa_dask.store.model import FORMAT_VERSION

HERE = Path(__file__).parent
WORDS = "memory://frozen/words"
MODELS = {
    "default": {"keep": ["label"], "shard_size": "3kB"},
    "sentences": {
        "unit": "sentence",
        "center": True,
        "scaling": "unit",
        "wide": True,
        "normalize": "pivoted",
    },
    "window": {"window": 2, "synonyms": f"{WORDS}/synonyms.txt", "phrases": f"{WORDS}/phrases.txt"},
    "sklearn": {"preset": "sklearn", "min_df": 2, "ngrams": 2, "scaling": "none"},
}
RESULTS = ("topics", "clusters", "discriminant")
TEXTS = [
    "Telescopes show the stars of the night sky.",
    "Water the roots. The team scored two goals!",
    "zzz",
    "",
]


def answers(folder):
    """What a user sees of each folder, as JSON."""
    found = {}
    for name in [*MODELS, "refreshed"]:
        model = lsa_dask.load(folder / name)
        terms = model.terms().compute()
        commonest = min(terms["term"][terms["df"] == terms["df"].max()])
        hits = model.search("stars in the night sky", 4)
        found[name] = {
            "id": model.id,
            "singular values": model.singular_values,
            "columns": list(model.documents().columns),
            "vectors": model.vectors().compute()[::15],
            "terms": sorted(terms["term"])[::10],
            "transform": model.transform(TEXTS),
            "hits": [[hit["id"], hit["score"]] for hit in hits],
            "similar terms": [hit["term"] for hit in model.similar(term=commonest, n=3)],
        }
    model = lsa_dask.load(folder / "default")
    for name in RESULTS:
        result = model.load_result(folder / name)
        found[name] = {
            "documents": result.documents().compute().iloc[::15].to_dict("list"),
            "predictions": result.predict(TEXTS[:2]).to_dict("list"),
        }
    return json.loads(json.dumps(found, default=lambda value: np.asarray(value).tolist()))


def write(folder):
    with (HERE.parents[1] / "data_samples/demo.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    folder.mkdir()
    for name, some in {"first": rows[::7], "second": rows[1::28]}.items():
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows([header, *some])
    first, second = sources(folder)
    for name, settings in MODELS.items():
        lsa_dask.fit(first, folder / name, k=4, snippet=20, **settings)
    model = lsa_dask.load(folder / "default")
    lsa_dask.fit([first, second], folder / "refreshed", from_=folder / "default")
    model.topics(3, folder / "topics")
    model.cluster(3, folder / "clusters")
    model.discriminant("label", folder / "discriminant")
    model.transform(second, folder / "transformed", with_=[folder / "clusters"])
    (folder / "answers.json").write_text(json.dumps(answers(folder), indent=1) + "\n")


def sources(folder):
    """The inputs, at addresses that are the same on every machine."""
    files = {f"memory://frozen/{name}": (folder / name).read_bytes() for name in ("first.csv", "second.csv")}
    lists = {f"{WORDS}/synonyms.txt": b"stars, galaxy\n", f"{WORDS}/phrases.txt": b"night sky\n"}
    fsspec.filesystem("memory").pipe(files | lists)
    return list(files)


if __name__ == "__main__":
    write(HERE / f"format-{FORMAT_VERSION}")
