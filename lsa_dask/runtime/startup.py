"""Chooses where a job runs."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from lsa_dask.errors import InputError
from lsa_dask.runtime.base import Runtime
from lsa_dask.runtime.cluster import connect
from lsa_dask.runtime.inline import inline_runtime
from lsa_dask.runtime.local import local_runtime
from lsa_dask.runtime.progress import Progress
from lsa_dask.settings import Settings


@contextmanager
def start(
    settings: Settings,
    progress: Progress | None = None,
    scratch: str | None = None,
    little: bool = False,
    local: bool = False,
) -> Iterator[Runtime]:
    """Local threads, unless the settings or an ambient client name a cluster and the job is not `local`.

    Without `--work-dir`, local threads spill to `scratch`, or else to the system's temporary folder.
    A `little` job would spend longer on handing its tasks to threads, so the caller's thread runs them.
    """
    if not isinstance(progress := progress or Progress(), Progress):
        raise InputError(
            f"`progress` takes a lsa_dask.runtime.Progress, not {progress!r}. To see the stages, "
            "call logging.basicConfig(level=logging.INFO)."
        )
    with ExitStack() as stack:
        runtime: Runtime
        if not local and (client := stack.enter_context(connect(settings))):
            from lsa_dask.runtime.remote import cluster_runtime

            runtime = stack.enter_context(cluster_runtime(client, settings, progress))
        elif little:
            runtime = stack.enter_context(inline_runtime(settings))
        else:
            runtime = stack.enter_context(local_runtime(settings, progress, scratch))
        yield runtime
