"""A loaded model reads its files late, and by then `fit --overwrite` may have replaced them."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from lsa_dask.storage import MissingError
from lsa_dask.storage.manifest import committed

Method = TypeVar("Method", bound=Callable[..., Any])


def reads_files(method: Method) -> Method:
    """For a model's methods: if a file is gone because the model was replaced, say so."""

    @wraps(method)
    def explained(self: Any, /, *args: Any, **keywords: Any) -> Any:
        try:
            return method(self, *args, **keywords)
        except MissingError as error:
            now = committed(self.stored.folder)
            is_replaced = now and now.get("generation") != self.stored.manifest["generation"]
            if is_replaced and self.path in str(error):
                raise MissingError(
                    f"The model in {self.path} has been replaced since it was loaded. Load it again."
                ) from None
            raise

    return cast(Method, explained)
