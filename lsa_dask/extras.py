"""The optional parts of an install, and what to say when one is missing."""

from importlib.util import find_spec

from lsa_dask.errors import InputError

#: Each extra in pyproject.toml, with its module and its requirement.
EXTRAS = {
    "jobqueue": ("dask_jobqueue", "dask-jobqueue>=0.9"),
    "report": ("vl_convert", "vl-convert-python>=1.9,<2"),
    "s3": ("s3fs", "s3fs>=2026.1"),
    "sklearn": ("sklearn", "scikit-learn>=1.6"),
    "ssh": ("asyncssh", "asyncssh>=2.21"),
}


class MissingExtra(InputError, ModuleNotFoundError):
    """Exit status 2 for a command, and what `except ImportError` expects in Python."""


def require(extra: str, needed_by: str) -> None:
    module, requirement = EXTRAS[extra]
    if find_spec(module) is None:
        # lsa-dask is not on PyPI, and naming the requirement works however it was installed.
        raise MissingExtra(f"{needed_by} needs the `{extra}` extra. Run: pip install '{requirement}'")
