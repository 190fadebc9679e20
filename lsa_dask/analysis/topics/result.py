"""Topics as users hold them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from lsa_dask.analysis.documents import PartRef
from lsa_dask.analysis.result import Result
from lsa_dask.analysis.topics import members
from lsa_dask.analysis.topics.scorer import TopicScorer, leading_spaces, member_space, topic_scores
from lsa_dask.runtime import Node, Runtime, task
from lsa_dask.storage import Location, read_manifest
from lsa_dask.store.model import check_format


class Topics(Result[TopicScorer]):
    """Rotated topics. `summary` has each one's label, size, cutoffs, top terms and best documents."""

    KIND = GROUPS = "topics"

    @property
    def labels(self) -> dict[int, str]:
        return {each["topic"]: each["label"] for each in self.manifest["topics"]}

    def member_spaces(self) -> list[Node]:
        return [task(member_space, space, self.scorer) for space in leading_spaces(self.model, len(self))]

    @staticmethod
    def _scorer(stored: dict[str, Any]) -> TopicScorer:
        return TopicScorer.from_json(stored)

    def _scored(self, refs: Sequence[PartRef], runtime: Runtime | None) -> list[Node]:
        spaces = runtime.persist(self.member_spaces()) if runtime else self.member_spaces()
        return [
            task(self.scorer.table, s) for s in topic_scores(self.model, refs, spaces, len(self), runtime)
        ]


class Earlier(NamedTuple):
    """Topics whose numbers a new run keeps. They may be those of any model."""

    manifest: dict[str, Any]
    spaces: list[Node]

    @classmethod
    def of(cls, old: Topics | Location) -> Self:
        if isinstance(old, Topics) and not old.folder:
            return cls(old.manifest, old.member_spaces())
        folder = old.folder if isinstance(old, Topics) and old.folder else old
        assert isinstance(folder, Location)
        manifest = read_manifest(folder, Topics.KIND)
        check_format(folder, manifest)
        files = [name for name in manifest["files"] if name.startswith(members.FOLDER)]
        return cls(manifest, [task(members.read_state, folder / name) for name in files])
