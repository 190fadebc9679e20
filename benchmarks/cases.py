"""What is timed. To add a benchmark, add a Case."""

from dataclasses import dataclass

from benchmarks.corpora import FORMATS


@dataclass(frozen=True)
class Job:
    """One process. Its command is `python` and `arguments`, with {input} and {output} filled in."""

    name: str
    corpus: str
    arguments: str
    # The job that factors the same matrix, and whose singular values this one's are held against.
    reference: str | None = None


@dataclass(frozen=True)
class Case:
    """Jobs that run in turn. The yardstick is the fastest peer or, with no peer, the first of ours."""

    name: str
    ours: tuple[Job, ...]
    peers: tuple[Job, ...] = ()


ARPACK = "scikit-learn arpack"
PRESET = "--preset sklearn --min-df 2"


def fit(name: str, corpus: str, flags: str, reference: str | None = None) -> Job:
    return Job(name, corpus, f"-m lsa_dask fit {{input}} -o {{output}} -k 100 --json -q {flags}", reference)


def scikit_learn(script: str, corpus: str, flags: str = "") -> tuple[Job, ...]:
    arguments = f"-m benchmarks.peers.{script} {{input}} {{output}} -k 100 {flags} --solver"
    return (
        Job("scikit-learn randomized", corpus, f"{arguments} randomized", ARPACK),
        Job(ARPACK, corpus, f"{arguments} arpack"),
    )


CASES = [
    *(
        Case(
            f"fit/{corpus}",
            (fit("sklearn preset", corpus, PRESET, ARPACK), fit("default settings", corpus, "")),
            scikit_learn("documents", corpus),
        )
        for corpus in ("newsgroups", "prose", "kernel")
    ),
    Case(
        "ngrams/prose",
        (fit("--ngrams 2", "prose", f"{PRESET} --ngrams 2", ARPACK),),
        scikit_learn("documents", "prose", "--ngrams 2"),
    ),
    Case(
        "sentences/prose",
        (fit("--unit sentence", "prose", f"{PRESET} --unit sentence", ARPACK),),
        scikit_learn("sentences", "prose"),
    ),
    Case(
        "window/prose",
        (fit("--window 5", "prose", f"{PRESET} --window 5", ARPACK),),
        scikit_learn("window", "prose", "--window 5"),
    ),
    Case(
        "formats/prose",
        (
            fit("parquet", "prose", PRESET),
            *(
                fit(form, f"prose:{form}", PRESET + (" --lines" if form == "txt" else ""), "parquet")
                for form in FORMATS
            ),
        ),
    ),
    Case(
        "out-of-core/prose",
        (
            fit("prose", "prose", PRESET),
            fit("prose, --memory 1GB", "prose", f"{PRESET} --memory 1GB", "prose"),
            # Ten times the documents and ten times the floor keep the same terms.
            fit("prose x10, --memory 1GB", "prose:x10", "--preset sklearn --min-df 20 --memory 1GB"),
        ),
    ),
]
