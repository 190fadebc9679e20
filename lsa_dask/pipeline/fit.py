"""`fit`: the stages in order."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from lsa_dask.corpus import Corpus
from lsa_dask.digests import digest
from lsa_dask.errors import InputError
from lsa_dask.matrix.frame import Frame
from lsa_dask.matrix.projection import space_bytes
from lsa_dask.pipeline import axes, manifest
from lsa_dask.pipeline.assemble import assemble
from lsa_dask.pipeline.checkpoints import FolderCheckpoints
from lsa_dask.pipeline.factor import factor
from lsa_dask.pipeline.job import Job, begin, stored_settings
from lsa_dask.pipeline.parse import Parser, Recipe, row_counts
from lsa_dask.pipeline.project import Projector, project
from lsa_dask.pipeline.refresh import Comparison, Refresh
from lsa_dask.runtime import Progress
from lsa_dask.runtime.progress import log
from lsa_dask.settings import Settings
from lsa_dask.storage import Location, Staged
from lsa_dask.store.model import Entry, StoredModel
from lsa_dask.store.shards import Shard
from lsa_dask.text import Lexicon


class _Fitted(NamedTuple):
    facts: dict[str, Any]
    entries: list[Entry]
    staged: list[Staged]
    space: dict[str, Any]


def fit(
    source: Any,
    output: Location,
    settings: Settings,
    old: StoredModel | None,
    progress: Progress | None,
    little: bool = False,
) -> StoredModel:
    lexicon = read_lexicon(settings)
    with begin(output, "model", settings, progress, little) as job:
        with job.runtime.stage("plan"):
            earlier = zip(old.entries, old.read_sources(), strict=True) if old else ()
            reuse = [(entry.partition, sources) for entry, sources in earlier if sources]
            corpus = job.plan(source, settings, [old.folder / "manifest.json"] if old else [], reuse=reuse)
            recipe = Recipe.of(settings, lexicon, ordered=bool(settings.window))
            request = digest(corpus.key, stored_settings(settings), recipe.digest()) if corpus.key else None
        if finished := _finished(job, request, old):
            log.info("%s is up to date.", output)
            return finished
        with job.runtime.stage("parse"):
            parser = Parser(job.runtime, job.out, recipe, old)
            found = _parse(parser, corpus, settings)
            job.delete_unpacked()
        facts, entries, staged, space = _fit(job, corpus, found, lexicon, old)
        facts["counts"] |= row_counts(found, parser.reused)
        facts["request"] = request
        sources = (partition.sources() for partition in corpus.partitions)
        return StoredModel(output, job.commit(facts, entries, sources, staged, {"space": space}))


def read_lexicon(settings: Settings) -> Lexicon:
    return Lexicon.from_settings(settings, lambda name: Location(name, settings.storage_options).read_bytes())


def _finished(job: Job, request: str | None, old: StoredModel | None) -> StoredModel | None:
    """The model in the output folder, if this very job wrote it. Any other is replaced only when asked."""
    if not (previous := job.out.previous):
        return None
    parent = (previous.get("refresh") or {}).get("from")
    if (
        request
        and previous.get("request") == request
        and (old.id if old else None) in (parent, previous["id"])
    ):
        try:
            return StoredModel(job.out.location)
        except InputError:
            if not job.settings.overwrite:
                raise
    if not job.settings.overwrite:
        raise InputError(
            f"{job.out.location} holds a model of other inputs or settings. Add --overwrite to replace it, "
            "or choose another output."
        )
    return None


def _parse(parser: Parser, corpus: Corpus, settings: Settings) -> list[Shard]:
    found = parser.parse(corpus.partitions)
    if not corpus.unique_ids:
        found = parser.parse_without(corpus.partitions, found, parser.stale_rows(found, settings))
    if not any(shard.rows for shard in found):
        counts = row_counts(found, set())
        if counts["filtered_rows"]:
            cause = f"--where {' '.join(settings.where)} matches none of its {counts['filtered_rows']:,} rows"
        else:
            cause = (
                f"all {counts['rejected_rows']:,} records are malformed"
                if counts["rejected_rows"]
                else "it has no rows"
            )
        raise InputError(f"There are no documents in the input: {cause}. Check the input and the settings.")
    return found


def _fit(
    job: Job, corpus: Corpus, found: Sequence[Shard], lexicon: Lexicon, old: StoredModel | None
) -> _Fitted:
    out, runtime, settings = job.out, job.runtime, job.settings
    matrix = assemble(runtime, out.location, found, settings)
    identity = digest([shard.name for shard in found], settings.of("space"), settings.window, old and old.id)
    checkpoints = FolderCheckpoints(runtime, out.work / f"solve-{digest(identity, matrix.vocabulary.bounds)}")
    refresh = Refresh(old, matrix, settings) if old else None
    guess, n_kept = (refresh.guess(out.location, found), refresh.n_kept) if refresh else (None, None)
    factors = factor(matrix, settings, guess, checkpoints, n_kept)

    with runtime.stage("terms"):
        oriented = axes.orient(matrix, factors)
        change = refresh.compare(factors, oriented.signs) if refresh else Comparison(None, None, [])
        del refresh, guess  # they hold the old term vectors
        frame = Frame(factors.sigma, settings.scaling, change.rotation, oriented.offset)
        whole_counts = all(shard.whole_counts for shard in found)
        spaces, term_files = axes.write_terms(matrix, factors, oriented, frame, out, settings, whole_counts)
    with runtime.stage("documents"):
        nbytes = space_bytes(matrix.vocabulary.n_terms, len(frame.sigma))
        pairs = enumerate(zip(found, corpus.partitions, strict=True))
        entries = [Entry(number, shard, partition.describe(), []) for number, (shard, partition) in pairs]
        entries, staged = project(
            Projector(runtime, spaces, nbytes, matrix.weighting, frame), out, entries, settings
        )

    facts = {
        # The same job gives the same id, so what was derived from a model outlives its being fitted again.
        "id": digest(identity, settings.of("output"), factors.sigma.tolist())[:16],
        "k": len(factors.sigma),
        "settings": stored_settings(settings),
        "inputs": corpus.inputs,
        "columns": corpus.columns,
        "notes": [*corpus.notes, *manifest.shortfalls(factors, matrix, settings), *change.notes],
        "counts": manifest.matrix_counts(matrix),
        "convergence": factors.convergence | {"resumed_passes": checkpoints.resumed_passes},
        "spectrum": manifest.spectrum(factors),
        "leading_terms": oriented.leading,
        "refresh": change.report,
    }
    staged += [manifest.write_spectrum(out, factors), *(file for pair in term_files for file in pair)]
    return _Fitted(facts, entries, staged, manifest.space(lexicon, matrix, frame, term_files))
