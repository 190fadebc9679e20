import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lsa_dask
from lsa_dask import InputError
from lsa_dask.runtime.budget import Budget
from tests.retrieval.oracle import PLAIN, Oracle, assert_top, make_texts

QUERIES = ["w1", "w26 w27 w27 w80", "w3 only0x13 unseen"]
PETS = [
    "Cats chase mice.",
    "Dogs chase cats.",
    "Dogs eat food. Cats eat mice!",
    "Stocks fell.",
    "Stocks rose.",
]


def ids(hits):
    return [hit["id"] for hit in hits]


@pytest.mark.parametrize("query", QUERIES)
@pytest.mark.parametrize("n", [1, 25, 10**12])
def test_both_modes_give_the_exact_top(model, oracle, query, n):
    assert len(model.stored.entries) > 2
    assert_top(model.search(query, n), oracle.blend(query), n)
    assert_top(model.search(query, n, mode="lsa"), oracle.cosines(query), n)


@pytest.mark.parametrize(
    "settings", [{"scaling": "none", "wide": True}, {"scaling": "unit"}, {"center": True}]
)
def test_other_kinds_of_model(fit, texts, settings):
    model = fit(texts, k=7, **PLAIN, **settings)
    oracle = Oracle(texts, 7, center=settings.get("center", False))
    assert_top(model.search(QUERIES[2]), oracle.blend(QUERIES[2]), 10)
    assert_top(model.search(QUERIES[1], mode="lsa"), oracle.cosines(QUERIES[1]), 10)


def test_a_refreshed_model_answers_as_a_fresh_one(fit, texts, oracle):
    model = fit(texts, from_=fit(texts[:200], k=7, **PLAIN))
    assert model.stored.frame.rotation is not None
    assert_top(model.search(QUERIES[1]), oracle.blend(QUERIES[1]), 10)


def test_a_window_model(fit, texts):
    model = fit(texts, k=7, window=3, language="none")
    assert ids(model.search("only0x13")) == [13]
    assert ids(model.search(texts[8], 1, mode="lsa")) == [8]


def test_a_word_in_one_document_finds_it_alone(model):
    assert ids(model.search("only0x393")) == [393]
    with pytest.raises(InputError, match=r"no known word.*'only0x393'.*Without --mode lsa"):
        model.search("only0x393", mode="lsa")


def test_rows_without_terms_are_found_only_by_their_own_words(fit):
    model = fit([*PETS, "", None, "the of", "xylophone"], k=2)
    for mode in ("blend", "lsa"):
        assert sorted(ids(model.search("cats", 100, mode=mode))) == [0, 1, 2, 3, 4]
    assert ids(model.search("xylophones")) == [8]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("Zebras", "in no document: 'zebras'"),
        ("the", "stop words: 'the'"),
        ("1984", "numbers"),
        ("", "no letters"),
    ],
)
def test_a_query_with_no_known_word_says_why(fit, query, cause):
    with pytest.raises(InputError, match=f"no known word.*{cause}"):
        fit(PETS, k=2).search(query)


def test_ignored_words_are_named(model, caplog):
    assert model.search("w1 unseen") == model.search("w1")
    assert caplog.messages == ["Ignored, as in no document: 'unseen'."]


def test_copies_come_in_input_order(fit, texts):
    model = fit(texts[:50] * 6, k=7, shard_size="2kB", **PLAIN)
    for mode in ("blend", "lsa"):
        assert ids(model.search(texts[7], 4, mode=mode)) == [7, 57, 107, 157]


def test_hits_carry_snippets_and_kept_columns(fit):
    model = fit(PETS, {"score": [5, 4, 3, 2, 1], "tag": list("abcde")}, k=2, keep=["score", "tag"], snippet=8)
    [hit] = model.search("fell")
    assert 0 < hit.pop("score") < 1
    assert hit == {"id": 3, "snippet": "Stocks f", "kept_score": 2, "tag": "d"}


def test_a_sentence_comes_with_its_document(fit):
    [hit] = fit(PETS, k=2, unit="sentence").search("eat mice", 1)
    assert set(hit) == {"id", "score", "snippet", "sentence", "start", "end"}
    assert (hit["id"], hit["sentence"]) == (2, 1)
    assert PETS[2][hit["start"] : hit["end"]] == hit["snippet"] == "Cats eat mice!"


def test_the_terms_of_a_count_matrix_are_not_split(tmp_path):
    cells = {
        "id": [1, 1, 2, 2, 3],
        "term": ["il-6", "tp53", "il-6", "brca-1", "tp53"],
        "count": [1, 2, 3, 4, 5],
    }
    model = lsa_dask.fit(pa.table(cells), tmp_path / "m", k=2, counts=True)
    assert ids(model.search("brca-1")) == [2]
    assert [hit["term"] for hit in model.similar(term="il-6")] == ["tp53"]
    vectors = model.transform([" il-6 tp53  tp53\n", "", None])
    assert vectors[0] == pytest.approx(model.vectors()[0].compute(), abs=1e-6) and not vectors[1:].any()


def test_transformed_documents_join_in(model, texts, tmp_path):
    added = make_texts(60, seed=1)
    model.transform(
        pa.table({"id": range(400, 460), "text": added}), tmp_path / "new", scaling="none", wide=True
    )
    oracle = Oracle(texts, 7, added)

    assert_top(model.search(QUERIES[1], 99, in_=tmp_path / "new"), oracle.blend(QUERIES[1]), 99)
    [hit] = model.search("only1x13", in_=[tmp_path / "new"] * 2)
    assert (hit["id"], hit["folder"]) == (413, str(tmp_path / "new"))
    expected = dict(enumerate(oracle.blend(added[5], own=405)))
    del expected[405]
    assert_top(model.similar(doc=405, in_=tmp_path / "new"), expected, 10)


def test_an_output_of_another_model_is_refused(model, fit, tmp_path):
    fit(PETS, k=2).transform(PETS, tmp_path / "new")
    with pytest.raises(InputError, match="was made from the model"):
        model.search("w1", in_=tmp_path / "new")


def test_a_loaded_model_reads_once_unless_told_not_to_keep(fit, texts):
    model = fit(texts, k=7, **PLAIN)
    first = model.search("w1")
    assert pickle.loads(pickle.dumps(model)).search("w1") == first
    shutil.rmtree(f"{model.path}/documents")

    assert model.search("w1") == first
    with pytest.raises(InputError, match="documents"):
        model.search("w1", cache=False)


def test_a_cluster_gives_the_same_answers(model, client):
    calls = [
        lambda **run: model.search(QUERIES[2], **run),
        lambda **run: model.search_batch(QUERIES, mode="lsa", **run),
        lambda **run: model.similar(term="w2", **run),
        lambda **run: model.similar(term="w2", to="documents", mode="lsa", **run),
        lambda **run: model.similar(doc=5, **run),
        lambda **run: model.similar(doc=5, to="terms", **run),
        lambda **run: model.similarity([1, 399], **run).after.tolist(),
    ]
    for call in calls:
        assert call(scheduler=client.scheduler.address) == call()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 0}, "-n must be"),
        ({"mode": "bm25"}, "--mode must be"),
        ({"where": {"id": 1}}, "--where has no bearing"),
        ({"query": ["w1"]}, "search_batch"),
        ({"in_": {"model_id": "what transform returns"}}, "path or URL is needed, not dict"),
    ],
)
def test_bad_arguments(model, arguments, message):
    with pytest.raises(InputError, match=message):
        model.search(**{"query": "w1"} | arguments)


def test_a_shard_that_was_written_as_several_files(fit, texts, tmp_path):
    model, added = fit(texts, k=100, language="none"), make_texts(25_000, seed=1)
    table = pa.table({"id": range(400, 25_400), "text": added})
    model.transform(table, tmp_path / "split", memory="410MB", workers=1, shard_size="16MB")
    model.transform(table, tmp_path / "whole")
    assert len(list((tmp_path / "split" / "documents").iterdir())) > 1

    def answers(folder):
        hits = model.search("w3 w4 only1x24993", 50, in_=folder) + model.similar(doc=25_000, in_=folder)
        return [(hit["id"], hit["snippet"], round(hit["score"], 4)) for hit in hits]

    assert answers(tmp_path / "split") == answers(tmp_path / "whole")


def test_documents_that_were_transformed_again_are_listed_once(model, texts, tmp_path):
    # The ids have another type, the rows another order, and the shards other terms.
    again = pa.table({"id": [str(i) for i in range(399, 99, -1)], "text": texts[:99:-1]})
    model.transform(again, tmp_path / "new")
    for call in (
        lambda **how: model.search(QUERIES[1], 400, mode="lsa", **how),
        lambda **how: model.similar(doc=150, n=400, mode="lsa", **how),
        lambda **how: model.similar(term="w2", to="documents", n=400, mode="lsa", **how),
    ):
        expected, found = {hit["id"]: hit["score"] for hit in call()}, call(in_=tmp_path / "new")
        assert len(found) == len(expected)
        assert {int(hit["id"]): hit["score"] for hit in found} == pytest.approx(expected, abs=1e-5)
        assert all((hit["folder"] == model.path) == (int(hit["id"]) < 100) for hit in found)


def test_copies_count_once_in_the_blend(model, texts, tmp_path):
    added = make_texts(30, seed=1)
    model.transform(pa.table({"id": range(150, 430), "text": texts[150:] + added}), tmp_path / "new")
    oracle = Oracle(texts, 7, added)
    like = {row: score for row, score in enumerate(oracle.blend(texts[203], own=203)) if row != 203}
    for cache in (False, True, True):  # the last time from memory
        how = {"in_": tmp_path / "new", "cache": cache}
        assert_top(model.search("w3 w80 only0x393", 99, **how), oracle.blend("w3 w80 only0x393"), 99)
        assert_top(model.similar(doc=203, n=99, **how), like, 99)


def test_a_loaded_model_sees_what_an_output_has_gained(fit, tmp_path):
    model = fit(PETS, k=2)
    for number in (10, 11):
        model.transform(pa.table({"id": [number], "text": ["Zebras chase cats."]}), tmp_path / "new")
        for _ in range(2):
            assert ids(model.search("zebras", in_=tmp_path / "new")) == list(range(10, number + 1))


def kept_bytes(model):
    return model._searcher._shelf._bytes


def test_what_was_kept_of_a_replaced_output_is_let_go(fit, texts, tmp_path):
    model, folder = fit(texts, k=7, **PLAIN), tmp_path / "new"
    for seed in range(3):
        model.transform(texts[:20] + make_texts(100, seed), folder, overwrite=True)
        fresh = lsa_dask.load(model.path)
        for each in (model, fresh):
            each.search("w1", in_=folder)
            each.similar(doc=110, in_=folder)
            each.similar(term="w2", to="documents", mode="lsa", in_=folder)
        assert kept_bytes(model) == kept_bytes(fresh) > 0
        if not seed:
            own = model.search("w1")
    shutil.rmtree(f"{model.path}/documents")
    assert model.search("w1") == own


def test_other_outputs_are_kept_until_room_runs_out(fit, texts, tmp_path, monkeypatch):
    def spoil(name):
        for file in (tmp_path / name / "documents").iterdir():
            file.write_bytes(bytes(file.stat().st_size))

    model = fit(texts, k=7, **PLAIN)
    for seed, name in enumerate("abc", 1):
        model.transform(make_texts(200, seed), tmp_path / name)
    first = [model.search("w1", in_=tmp_path / name) for name in "ab"]
    spoil("a")
    assert model.search("w1", in_=tmp_path / "a") == first[0]

    monkeypatch.setattr(Budget, "kept", 2 * kept_bytes(model))
    last = [model.search("w1", in_=tmp_path / "c") for _ in range(2)]
    spoil("c")
    assert model.search("w1", in_=tmp_path / "c") == last[0]


def test_what_is_in_memory_is_searched_without_a_job(fit, texts, monkeypatch):
    model = fit(texts, k=7, shard_size="8kB", **PLAIN)
    calls = [
        lambda: model.search(QUERIES[1]),
        lambda: model.similar(term="w2"),
        lambda: model.similar(term="w2", to="documents", mode="lsa"),
        lambda: model.similar(doc=5),
        lambda: model.similar(doc=5, to="terms"),
    ]
    first = [call() for call in calls]
    monkeypatch.delattr("lsa_dask.analysis.retrieval.searcher.start")
    with ThreadPoolExecutor(4) as callers:
        assert list(callers.map(lambda call: call(), calls * 8)) == first * 8


def test_a_kept_date_that_python_cannot_hold_is_shown_as_text(fit):
    days = pa.array([3_000_000] * len(PETS), pa.int32()).cast(pa.date32())
    assert fit(PETS, {"day": days}, k=2, keep=["day"]).search("fell")[0]["day"] == "10183-09-21"


@pytest.mark.parametrize("unit", ["document", "sentence"])
def test_a_shared_id_or_a_shared_text_alone_hides_nothing(fit, unit, tmp_path):
    model = fit([*PETS, "Mice hide. Mice hide."], k=2, unit=unit)
    added = pa.table({"id": [0, 5, 9], "text": ["Mice like cheese.", "Mice hide. Mice hide.", PETS[0]]})
    model.transform(added, tmp_path / "new")
    hits = [hit for hit in model.search("mice", 99, in_=tmp_path / "new") if "mice" in hit["snippet"].lower()]
    assert sorted(hit["id"] for hit in hits) == [0, 0, 2, *[5] * (1 + (unit == "sentence")), 9]


def test_a_document_of_so_many_sentences_that_some_files_are_empty(fit, tmp_path):
    model = fit(PETS, k=2, unit="sentence")
    added = pa.table({"id": [10, 11], "text": ["Cats chase mice. " * 150_000, "Stocks fell. Stocks rose."]})
    model.transform(added, tmp_path / "new", memory="410MB", workers=1, shard_size="16MB")
    assert 0 in [pq.read_metadata(file).num_rows for file in (tmp_path / "new/documents").iterdir()]
    assert sorted(ids(model.similar(doc=11, n=2, in_=tmp_path / "new"))) == [3, 4]
