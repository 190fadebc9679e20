"""--counts, and duplicate ids: the two jobs that shuffle rows by id."""

import random
from uuid import UUID

import numpy as np
import pyarrow as pa
import pytest
import scipy.io
import scipy.sparse

from lsa_dask.corpus import superseded
from lsa_dask.errors import InputError
from lsa_dask.runtime import start, task
from lsa_dask.settings import Settings


def cells_of(got):
    return [
        (id_, [(c["term"], c["count"]) for c in row]) for id_, row in zip(got.ids, got.texts, strict=True)
    ]


@pytest.mark.parametrize("on_cluster", [False, True])
def test_cells_scattered_over_rows_and_files_become_documents(read, write, request, on_cluster):
    draw = random.Random(0)
    cells = [(f"d{draw.randrange(200)}", f"t{draw.randrange(50)}", draw.randint(1, 9)) for _ in range(3000)]
    a = write("a.csv", "Doc,Word,N\n" + "".join(f"{d},{t},{n}\n" for d, t, n in cells[:1500]))
    b = write("b.parquet", dict(zip(["id", "term", "count"], zip(*cells[1500:], strict=True), strict=True)))
    expected = {}
    for document, term, count in cells:
        expected.setdefault(document, []).append((term, count))
    scheduler = request.getfixturevalue("client").scheduler.address if on_cluster else None
    got = read([a, b], 5_000, counts=True, scheduler=scheduler)
    assert cells_of(got) == list(expected.items())
    # Nearly all documents start in the first partition, yet they must not end up there.
    assert len(got.batches) > 3 and max(len(each.table) for each in got.batches) < 100


def test_runs_of_cells_are_joined_across_row_groups_and_partitions(read, write):
    cells = [(document, f"t{term}", term % 4) for document in range(90, 0, -1) for term in range(document)]
    columns = dict(zip(["id", "term", "count"], zip(*cells, strict=True), strict=True))
    got = read(write("t.parquet", columns, row_group_size=700), 8_000, counts=True, keep="term")
    expected = [(d, [(f"t{t}", t % 4) for t in range(d) if t % 4]) for d in range(90, 0, -1)]
    assert cells_of(got) == expected and len(got.batches) > 3
    assert got.table["term"].to_pylist() == ["t0"] * 90
    got = read(write("t.parquet", columns, row_group_size=700), 8_000, counts=True, where="id=88")
    assert (cells_of(got), got.filtered) == (expected[2:3], len(cells) - 88)


@pytest.mark.parametrize("count", ["-1", "nan", "", '"1,5"', "many"])
def test_a_bad_count_is_named_or_set_aside(read, write, count):
    path = write("t.csv", f"id,w,f\n1,a,0.5\n1,b,{count}\n2,c,0\n")
    with pytest.raises(InputError, match="line 3: the count"):
        read(path, counts=True, text=["w", "f"])
    got = read(path, counts=True, text=["w", "f"], on_error="skip")
    assert cells_of(got) == [("1", [("a", 0.5)]), ("2", [])] and len(got.rejects) == 1


def test_counts_need_their_columns(read, write):
    assert cells_of(read(write("t.tsv", "d\tcat\t2\n"), counts=True, header=False)) == [("d", [("cat", 2)])]
    with pytest.raises(InputError, match="--text TERM --text COUNT"):
        read(["a text"], counts=True)


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_matrix_market(read, write, tmp_path, symmetry):
    dense = np.random.default_rng(0).poisson(0.3, (30, 30)) / 2
    dense[[0, 29]] = dense[:, [0, 29]] = 0
    dense = dense + dense.T if symmetry == "symmetric" else dense
    scipy.io.mmwrite(path := tmp_path / "t.mtx", scipy.sparse.csc_array(dense), symmetry=symmetry)
    got, found = read(path, 1000, counts=True), np.zeros_like(dense)
    for row, cells in cells_of(got):
        for term, count in cells:
            found[row - 1, int(term) - 1] += count
    assert got.ids == list(range(1, 31)) and (found == dense).all()
    with pytest.raises(InputError, match="Add --counts"):
        read(path)
    with pytest.raises(InputError, match="only input"):
        read([path, write("again.mtx", path.read_bytes())], counts=True)
    with pytest.raises(InputError, match="header says"):
        read(write("cut.mtx", "\n".join(path.read_text().splitlines()[:-1])), counts=True)


def stale_rows(parts, n_rows=None, **options):
    settings = Settings(**options)
    with start(settings) as runtime:
        nodes = superseded(runtime, [task(pa.chunked_array, [p]) for p in parts], n_rows or 9, settings)
        return [node and runtime.compute([node])[0].tolist() for node in nodes]


@pytest.mark.parametrize("make", [int, lambda n: "é" * (n % 11) + str(n), float, lambda n: UUID(int=n + 1)])
@pytest.mark.parametrize("n_rows", [900, 3_000_000], ids=["one bucket", "several"])
def test_the_last_of_each_id_stays(make, n_rows):
    draw = random.Random(1)
    parts = [[make(draw.randrange(700)) for _ in range(300)] for _ in range(3)] + [[make(-1)]]
    last = {id_: (p, row) for p, part in enumerate(parts) for row, id_ in enumerate(part)}
    expected = [
        [r for r, id_ in enumerate(part) if last[id_] != (p, r)] or None for p, part in enumerate(parts)
    ]
    assert stale_rows(list(map(pa.array, parts)), n_rows, on_duplicate="last") == expected


def test_duplicates_are_an_error_with_examples():
    parts = [pa.array(["007", "7"]), pa.array([], pa.string()), pa.array(["a\0", "a", "007"])]
    with pytest.raises(InputError, match=r"1 row repeats .* '007'\. .*--on-duplicate last"):
        stale_rows(parts)
    assert stale_rows(parts[1:]) == [None, None]
