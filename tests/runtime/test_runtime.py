import gc
import operator
import os
import re
import threading
import weakref

import numpy as np
import pyarrow as pa
import pytest

from lsa_dask import InputError, Settings
from lsa_dask.runtime import Stream, start, task, tree
from lsa_dask.runtime.budget import INTERPRETER, Budget
from lsa_dask.runtime.graph import to_dask
from lsa_dask.runtime.scratch import Scratch, pages
from lsa_dask.runtime.spill import Spill, fetch


@pytest.fixture(params=["threads", "cluster"])
def runtime(request):
    address = request.getfixturevalue("client").scheduler.address if request.param == "cluster" else None
    with start(Settings(scheduler=address)) as runtime:
        yield runtime


def test_a_tree_reduces_in_order(runtime):
    letters = [task(chr, 97 + i % 26) for i in range(200)]
    assert runtime.compute([tree("".join, letters)]) == ["".join(chr(97 + i % 26) for i in range(200))]


def test_kept_values_are_not_computed_again(runtime):
    [kept] = runtime.persist([task(np.random.default_rng)])
    states = runtime.compute([task(getattr, task(getattr, kept, "bit_generator"), "state") for _ in range(2)])
    assert states[0] == states[1] == runtime.compute([kept])[0].bit_generator.state


@pytest.mark.parametrize("nbytes", [1, 1e9, 1e15])
def test_a_pick_gives_the_same_parts_within_reach_or_not(runtime, nbytes):
    sources = runtime.persist([task(np.arange, i, i + 5) for i in range(9)])
    picked = runtime.pick(operator.getitem, sources, task(int, 2), nbytes=nbytes)
    assert runtime.compute([task(list, picked)]) == [list(range(2, 11))]


def test_an_input_error_in_a_task_reaches_the_caller(runtime):
    with pytest.raises(InputError, match="-k must be"):
        runtime.compute([task(lambda: Settings(k=0))])


def test_a_node_used_once_is_fused_and_one_used_twice_is_not():
    shared = task(abs, task(int, "-3"))
    graph, _ = to_dask([task(operator.add, shared, task(operator.neg, shared))], None)
    assert len(graph) == 2


def test_spent_values_go_before_the_graph_ends():
    references, alive = [], []

    def make():
        references.append(weakref.ref(block := np.ones(10_000)))
        return block

    def look(_):
        gc.collect()
        alive.append(sum(reference() is not None for reference in references))

    with start(Settings(workers=1)) as runtime:
        blocks = runtime.persist([task(make) for _ in range(6)])
        runtime.persist([task(look, block) for block in blocks], spent=blocks)
    assert alive[0] == 6
    assert alive[-1] <= 2


def test_the_oldest_values_spill_and_come_back_equal(tmp_path):
    spill = Spill(250_000, str(tmp_path))
    values = [(np.full(5000, i), pa.array([f"word {i}"] * 5000), i) for i in range(5)]
    held = [spill.keep(value) for value in values]

    assert [fetch(each) is value for each, value in zip(held, values, strict=True)] == [0, 0, 0, 1, 1]
    for each, (numbers, words, i) in zip(held, values, strict=True):
        assert (fetch(each)[0] == numbers).all()
        assert fetch(each, whole=False)[1:] == (words, i)
    del held[0]
    assert len(list(tmp_path.glob("*/*"))) == 2
    spill.close()
    assert not list(tmp_path.iterdir())


def test_a_task_streams_more_than_is_kept_in_memory(tmp_path):
    with start(Settings(memory=INTERPRETER + (64 << 20), workers=1, work_dir=tmp_path)) as runtime:
        blocks = runtime.persist([task(np.full, 1 << 19, i) for i in range(20)])
        assert len(list(tmp_path.glob("*/*"))) >= 15
        assert runtime.compute([task(list, Stream(blocks, np.max))]) == [list(range(20))]


def test_a_refusal_names_a_budget_that_is_enough():
    with pytest.raises(InputError, match="--memory") as refusal:
        Budget(600_000_000, 2, 2).require(300e6, "this")
    advised = int(str(refusal.value).split("--memory to ")[1].split("MB")[0])
    assert 300e6 <= Budget(advised * 10**6, 2, 2).task < 320e6


def test_overlapping_jobs_leave_the_process_as_it_was():
    before, first_in, second_in = pa.default_memory_pool().backend_name, threading.Event(), threading.Event()

    def first():
        with start(Settings()):
            first_in.set()
            second_in.wait()

    (thread := threading.Thread(target=first)).start()
    first_in.wait()
    with start(Settings()):
        second_in.set()
        thread.join()
        assert pa.default_memory_pool().backend_name == "system"
    assert pa.default_memory_pool().backend_name == before


def test_a_graph_sent_in_slices_runs_each_task_once(client, monkeypatch):
    monkeypatch.setattr("lsa_dask.runtime.remote._TASKS_PER_GRAPH", 7)
    with start(Settings(scheduler=client.scheduler.address)) as runtime:
        draws = [task(os.urandom, 8) for _ in range(30)]
        kept, fetched = runtime.run(
            [task(bytes.hex, draw) for draw in draws], [task(bytes.hex, d) for d in draws]
        )
        assert runtime.compute([tree("".join, kept)]) == ["".join(fetched)]


def test_scratch_memory_is_lent_again_only_when_no_view_of_it_is_left():
    scratch = Scratch()
    scratch.largest = 1000
    view = scratch.lend(800)[8:].view(np.float32).reshape(2, -1)[0]
    address = view.ctypes.data - 8
    other = scratch.lend(800)
    assert not np.shares_memory(view, other)
    del view
    assert scratch.lend(800).ctypes.data == address


@pytest.mark.skipif(not os.path.exists("/sys/kernel/mm/transparent_hugepage"), reason="has no huge pages")
@pytest.mark.parametrize(("nbytes", "advice"), [(1 << 19, "nh"), (2 << 20, "hg"), ((2 << 20) + 1, "nh")])
def test_a_huge_page_is_refused_where_most_of_it_would_be_padding(nbytes, advice):
    held = pages(nbytes)
    with open("/proc/self/smaps") as file:
        maps = re.findall(r"^(\w+)-(\w+) .*?^VmFlags:(.*?)$", file.read(), re.MULTILINE | re.DOTALL)
    [flags] = [flags for low, high, flags in maps if int(low, 16) <= held[-1:].ctypes.data < int(high, 16)]
    assert advice in flags.split()
