"""A loaded model reads its files late, and by then `fit --overwrite` may have replaced them."""

from collections.abc import Iterator
from contextlib import contextmanager

from lsa_dask.storage import MissingError
from lsa_dask.storage.manifest import committed
from lsa_dask.store.model import StoredModel


@contextmanager
def reading(model: StoredModel) -> Iterator[None]:
    """If a file is gone because the model was replaced, say so."""
    try:
        yield
    except MissingError as error:
        now = committed(model.folder)
        if now and now.get("generation") != model.manifest["generation"] and str(model.folder) in str(error):
            raise MissingError(
                f"The model in {model.folder} has been replaced since it was loaded. Load it again."
            ) from None
        raise
