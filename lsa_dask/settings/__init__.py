"""One settings type for flags, keywords and job files."""

from lsa_dask.settings.fields import AUTO_ENCODING, PRESETS, Settings, flag, names_in
from lsa_dask.settings.resolve import inherit, resolve, storage_options_in

__all__ = [
    "AUTO_ENCODING",
    "PRESETS",
    "Settings",
    "flag",
    "inherit",
    "names_in",
    "resolve",
    "storage_options_in",
]
