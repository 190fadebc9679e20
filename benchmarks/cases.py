"""What is timed. To add a benchmark, add a Case."""

from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks import accuracy
from benchmarks.corpora import FORMATS

SCIKIT_LEARN = "scikit-learn"
PRESET = "--preset sklearn --min-df 2"
SOLVERS = {
    "randomized": f"{SCIKIT_LEARN} randomized",
    "arpack": f"{SCIKIT_LEARN} ARPACK",
    "propack": "SciPy PROPACK",
    "gensim": "gensim",
}
EVERY = " ".join(SOLVERS)
# The solvers that run by default, the likely fastest first. Each costs minutes on the largest corpora.
CORPORA = {
    "newsgroups": EVERY,
    "manuals": EVERY,
    "prose": EVERY,
    "nonlatin": EVERY,
    "short": "arpack randomized propack",
    "books": "arpack randomized propack",
    "kernel": "arpack propack",
}


@dataclass(frozen=True)
class Job:
    """One process: `python` and `arguments`, with {output} and the properties of `Inputs` filled in."""

    name: str
    arguments: str
    corpus: str | None = None  # if not the case's
    comparable: bool = True  # whether it should give the reference's values
    cold: bool = False  # with no compiled kernels
    spare: bool = False  # a peer that runs only when all are asked for


@dataclass(frozen=True)
class Case:
    """Jobs that take turns, in this order."""

    feature: str
    corpus: str
    ours: tuple[Job, ...]
    peers: tuple[Job, ...] = ()
    measure: accuracy.Measure = accuracy.SIGMA
    in_process: bool = False  # the jobs time one call themselves

    @property
    def name(self) -> str:
        return f"{self.feature}/{self.corpus}"

    @property
    def reference(self) -> Job:
        """The job whose values the others' are held against."""
        exact = (job for job in self.peers if job.name == SOLVERS["arpack"])
        return next(exact, (self.peers or self.ours)[0])


def _command(words: str) -> str:
    return f"-m lsa_dask {words} --json -q"


def _call(words: str) -> str:
    return f"-m benchmarks.call {words}"


def _fit(flags: str = PRESET, source: str = "{source}") -> str:
    return _command(f"fit {source} -o {{output}} {flags}")


PRESET_FIT = Job("preset", _fit())


def _solvers(function: str, chosen: str = EVERY, able: str = EVERY) -> tuple[Job, ...]:
    return tuple(
        Job(SOLVERS[name], _call(f"peers.fit.{function} solver={name}"), spare=name not in chosen.split())
        for name in dict.fromkeys(f"{chosen} {able}".split())
    )


def _peer_fit(function: str = "documents", options: str = "k=100", source: str = "{source}") -> str:
    return f"{function} source={source} output={{output}} {options}"


def _start_up() -> Iterator[Case]:
    yield Case("help", "nine", (Job("--help", "-m lsa_dask --help"),), measure=accuracy.NOTHING)
    nine = Job("nine documents", _fit("-k 2"))
    yield Case("start-up", "nine", (nine,), measure=accuracy.NOTHING)
    for corpus, warm in (("nine", nine), ("newsgroups", Job("defaults", _fit("")))):
        cold = Job("first run after install", warm.arguments, cold=True)
        yield Case("first-run", corpus, (warm, cold), measure=accuracy.NOTHING)


def _fits() -> Iterator[Case]:
    ours = PRESET_FIT, Job("defaults", _fit(""), comparable=False)
    api = Job("preset, Python", _call("api.fit source={source} output={output} k=100"))
    for corpus, chosen in CORPORA.items():
        yield Case(
            "fit", corpus, (*ours, api) if corpus == "newsgroups" else ours, _solvers(_peer_fit(), chosen)
        )
    exact = "arpack propack"
    for feature, flags, peer, on_prose in (
        ("k10", "-k 10", _peer_fit(options="k=10"), "arpack randomized propack"),
        ("k500", "-k 500", _peer_fit(options="k=500"), "randomized arpack"),
        ("ngrams", "--ngrams 2", _peer_fit(options="k=100 ngrams=2"), "arpack"),
        ("sentences", "--unit sentence", _peer_fit("sentences"), "arpack"),
        ("window", "--window 5", _peer_fit("window", "k=100 width=5"), "arpack"),
        ("center", "--center", _peer_fit(options="k=100 center=1"), exact),
        ("counts", "--counts", _peer_fit("counts", source="{counts}"), "randomized arpack"),
    ):
        job = Job(flags, _fit(f"{PRESET} {flags}", "{counts}" if feature == "counts" else "{source}"))
        # Only the exact solvers can centre a sparse matrix.
        able = exact if feature == "center" else EVERY
        yield Case(feature, "newsgroups", (job,), _solvers(peer, able, able))
        yield Case(feature, "prose", (job,), _solvers(peer, on_prose, able))


def _estimators() -> Iterator[Case]:
    for corpus in ("newsgroups", "prose"):
        for feature, name, call in (
            ("truncated-svd", "TruncatedSVD", "truncated_svd matrix={matrix} k=100"),
            ("lsa", "LSA", "lsa source={source} k=100"),
        ):
            yield Case(
                feature,
                corpus,
                (Job(name, _call(f"api.{call}")),),
                _solvers(call, EVERY if corpus == "newsgroups" else "randomized arpack"),
                in_process=True,
            )


def _transforms() -> Iterator[Case]:
    ours = Job("to a folder", _command("transform {model} {source} -o {output}"))
    peer = Job(
        SCIKIT_LEARN, _call("peers.transform.to_folder pipeline={pipeline} source={source} output={output}")
    )
    for corpus in CORPORA:
        yield Case("transform", corpus, (ours,), (peer,), accuracy.VECTORS)
    for feature, function, name, corpora in (
        ("transform-list", "transform_all", "every text, in memory", ("newsgroups", "prose", "short")),
        ("transform-one", "transform_each", "one text", ("newsgroups", "prose")),
    ):
        ours = Job(name, _call(f"api.{function} model={{model}} source={{source}}"))
        peer = Job(SCIKIT_LEARN, _call(f"peers.transform.{function} pipeline={{pipeline}} source={{source}}"))
        for corpus in corpora:
            yield Case(feature, corpus, (ours,), (peer,), accuracy.VECTORS, in_process=True)


def _retrieval(corpus: str) -> Iterator[Case]:
    def case(feature: str, ours: str, peer: str, in_process: bool = False) -> Case:
        modes = ("lsa", "blend") if "MODE" in ours else ("lsa",)
        jobs = tuple(Job(mode, ours.replace("MODE", mode), comparable=mode == "lsa") for mode in modes)
        peers = (
            Job(name, _call(f"peers.retrieval.{peer} index={{index}} library={name}"))
            for name in (SCIKIT_LEARN, "gensim")
        )
        return Case(feature, corpus, jobs, tuple(peers), accuracy.SCORES, in_process)

    yield case(
        "search", _command("search {model} {query} --mode MODE"), "search pipeline={pipeline} query={query}"
    )
    yield case(
        "search-file",
        _command("search {model} --queries {queries} -o {output}.parquet --mode MODE"),
        "search_to_file pipeline={pipeline} queries={queries} output={output}",
    )
    for feature, function in (("search-one", "search_each"), ("search-batch", "search_all")):
        call = f"{function} queries={{queries}}"
        yield case(
            feature, _call(f"api.{call} model={{model}} mode=MODE"), f"{call} pipeline={{pipeline}}", True
        )
    yield case(
        "similar-term", _command("similar {model} --term the --min-df 1"), "similar kind=terms name=the"
    )
    yield case(
        "similar-doc",
        _command("similar {model} --doc {document} --mode MODE"),
        "similar kind=documents name={document}",
    )


def _mining(corpus: str) -> Iterator[Case]:
    topics = Job("25 topics", _command("topics {default_model} -n 25 -o {output}"))
    yield Case("topics", corpus, (topics,), measure=accuracy.NOTHING)
    ours = Job("20 clusters", _command("cluster {default_model} -n 20 -o {output}"))
    peer = Job(SCIKIT_LEARN, _call("peers.mining.cluster model={default_model} output={output} n=20"))
    yield Case("cluster", corpus, (ours,), (peer,), accuracy.INERTIA)
    ours = Job(
        "held out", _command("discriminant {default_model} --labels {labels} --test split=test -o {output}")
    )
    call = _call("peers.mining.discriminant model={default_model} labels={labels} output={output}")
    peers = tuple(Job(f"{SCIKIT_LEARN} {solver}", f"{call} solver={solver}") for solver in ("eigen", "svd"))
    yield Case("discriminant", corpus, (ours,), peers, accuracy.HELD_OUT)
    report = Job("page", _command("report {default_model} -o {output}.html"))
    yield Case("report", corpus, (report,), measure=accuracy.OPENING)


def _running() -> Iterator[Case]:
    forms = [form for form in FORMATS if form != "files"]
    others = (Job(form, _fit(PRESET + " --lines" * (form == "txt")), f"prose:{form}") for form in forms)
    yield Case("formats", "prose", (Job("parquet", _fit()), *others))
    for corpus in ("newsgroups", "prose"):
        peers = _solvers(_peer_fit("files"), "randomized arpack")
        yield Case("folder", f"{corpus}:files", (Job("a file for each document", _fit()),), peers)
    jobs = (
        Job("no budget", _fit()),
        Job("--memory 1GB", _fit(f"{PRESET} --memory 1GB")),
        # Ten times the documents and ten times the floor keep the same terms.
        Job(
            "x10, --memory 1GB",
            _fit("--preset sklearn --min-df 20 --memory 1GB"),
            "prose:x10",
            comparable=False,
        ),
    )
    yield Case("out-of-core", "prose", jobs)
    for corpus in ("prose", "books", "kernel"):
        yield Case(
            "threads", corpus, tuple(Job(f"--workers {n}", _fit(f"{PRESET} --workers {n}")) for n in (1, 2))
        )


CASES = [
    *_start_up(),
    *_fits(),
    *_transforms(),
    *_estimators(),
    *(case for corpus in ("newsgroups", "prose") for case in _retrieval(corpus)),
    *(case for corpus in ("newsgroups", "prose", "short") for case in _mining(corpus)),
    *_running(),
]
