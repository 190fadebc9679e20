import pandas as pd

import lsa_dask
from tests.mining.support import FIT

ESCAPE = "\x1b[2J\x07"


def test_the_commands_chain(cli, model, corpus, saved):
    corpus.to_csv("corpus.csv", index=False)
    runs = {
        "topics": ["topics", "-n", 6],
        "clusters": ["cluster", "-n", 6, "--seed", 0],
        "classes": ["discriminant", "--labels", "corpus.csv", "--label", "theme", "--test", "split=test"],
    }
    for name, (command, *flags) in runs.items():
        assert cli(command, model.path, *flags, "-o", name, "--json").json["id"] == saved[name].id
        said = cli(command, model.path, *flags)
        assert said.status == 0 and all(label in said.out for label in saved[name].summary["label"])
    assert "6 kept, 0 new" in cli("topics", model.path, "--from", "topics").out
    said = cli("transform", model.path, "corpus.csv", "-o", "out", "--with", "topics", "--with", "classes")
    assert said.status == 0 and {"topic", "predicted"} < set(pd.read_parquet("out/documents"))


def test_bad_requests_exit_with_2(cli, model):
    for command, *flags in (
        ["topics", "-n", 99],
        ["cluster", "-n", 999],
        ["cluster", "-n", "x"],
        ["discriminant"],
    ):
        said = cli(command, model.path, *flags, "-o", "out")
        assert (said.status, said.out) == (2, "") and "Traceback" not in said.err


def test_users_text_stays_text(cli, corpus):
    hostile = corpus.assign(**{name: ESCAPE + corpus[name].astype(str) for name in ("id", "text", "theme")})
    lsa_dask.fit(hostile, "model", **FIT)
    for command, *flags in (["topics"], ["cluster"], ["discriminant", "--label", "theme"]):
        said = cli(command, "model", *flags)
        assert "\\x1b[2J" in said.out and not {"\x1b", "\x07"} & set(said.out + said.err)
