"""Search speed beside gensim's similarity index: `python -m benchmarks.search prose --corpora DIR`."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from gensim.similarities import MatrixSimilarity

import lsa_dask
from benchmarks import corpora, harness
from benchmarks.measure import measure
from benchmarks.relevance import known_items
from lsa_dask.cli.terminal import show, table
from lsa_dask.matrix.frame import unit

TOP = 10


def timed(call: Callable[..., Any], *args: Any, **options: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call(*args, **options)
    return time.perf_counter() - start, result


def gensim_index(model: lsa_dask.Model) -> Callable[[np.ndarray], list[Any]]:
    """Our own vectors in memory, asked in gensim's chunks with queries that are projected already."""
    index = MatrixSimilarity(None, num_best=TOP, num_features=model.k, corpus_len=0)
    index.index = unit(model.vectors().compute())[0]
    step = index.chunksize
    return lambda queries: [
        hits for i in range(0, len(queries), step) for hits in index[queries[i : i + step]]
    ]


def run(model: lsa_dask.Model, queries: list[str], repeats: int) -> list[list[Any]]:
    """Medians. The sides take turns, and must agree on each query's best score."""
    peer, projected = gensim_index(model), unit(model.transform(queries))[0]
    queries = [query for query, vector in zip(queries, projected, strict=True) if vector.any()]
    projected = projected[projected.any(axis=1)]
    model.search_batch(queries)
    batch, rows = f"{len(queries):,} queries", {}
    for _ in range(repeats):
        seconds, theirs = timed(peer, projected)
        rows.setdefault(f"{batch}, gensim", []).append(seconds)
        for mode in ("blend", "lsa"):
            seconds, ours = timed(model.search_batch, queries, n=TOP, mode=mode)
            rows.setdefault(f"{batch}, {mode}", []).append(seconds)
        # gensim ranks by absolute value.
        best = np.array([max(score for _, score in hits) for hits in theirs])
        np.testing.assert_allclose(ours["score"].to_numpy()[::TOP][best > 0], best[best > 0], atol=1e-4)
    for mode in ("blend", "lsa"):
        rows[f"one query on a loaded model, {mode}"] = [
            timed(model.search, q, mode=mode)[0] for q in queries[:30]
        ]
    table_rows = [[name, median(times), None, None] for name, times in rows.items()]
    for row in table_rows[:3]:
        row[2] = table_rows[0][1] / row[1]
    return table_rows


def whole_process(name: str, arguments: list[Any], repeats: int) -> list[Any]:
    command = [sys.executable, "-m", "lsa_dask", "search", *map(str, arguments)]
    runs = [measure(command) for _ in range(repeats + 1)][1:]
    if runs[0].status:
        raise SystemExit(runs[0].stderr)
    return [
        name,
        median(run.seconds for run in runs),
        None,
        round(median(run.peak_bytes for run in runs) / 1e6),
    ]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="such as prose or prose:x10")
    parser.add_argument("--corpora", type=Path, action="append", required=True, help="a folder of corpora")
    parser.add_argument(
        "--work", type=Path, help="a folder that keeps derived corpora and models between runs"
    )
    parser.add_argument("--queries", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args(argv)
    base, _, form = args.corpus.partition(":")
    with tempfile.TemporaryDirectory() as scratch:
        work = args.work or Path(scratch)
        source, folder = (
            corpora.find(args.corpus, args.corpora, work),
            work / "models" / args.corpus.replace(":", "-"),
        )
        # A repeated corpus keeps its terms under a floor that grows with it.
        model = lsa_dask.fit(source, folder, min_df=2 * int(form[1:] or 1))
        documents = pq.read_table(corpora.find(base, args.corpora, work), columns=["id", "text"])
        queries = known_items(documents, args.queries).queries
        rows = run(model, queries, args.repeats)
        Path(scratch, "queries.txt").write_text("\n".join(queries))
        files = ["--queries", f"{scratch}/queries.txt", "-o", f"{scratch}/hits.parquet", "--overwrite"]
        rows.append(whole_process("whole process, one query, blend", [folder, queries[0]], args.repeats))
        rows.append(
            whole_process("whole process, all queries, lsa", [folder, *files, "--mode", "lsa"], args.repeats)
        )
    show(table(rows, [args.corpus, "seconds", "speed-up", "peak MB"]))


if __name__ == "__main__":
    harness.compile_bytecode()
    main()
