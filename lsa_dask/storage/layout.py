"""The names that storage keeps for itself in an output folder."""

MANIFEST = "manifest.json"
# Followed by the folder's kind. An empty file appears in one step, so a kill cannot leave half a marker.
MARKER = "_lsa-dask."
# Tasks may write files with a digest in their name straight into this folder.
STATE = "state"

# Readers of Parquet data sets skip names that start with an underscore.
RUNNING = "_running"
LEASES = f"{RUNNING}/leases"
STAGED = f"{RUNNING}/staged"
WORK = f"{RUNNING}/work"
JOURNAL = f"{RUNNING}/journal.json"
NEXT_MANIFEST = f"{RUNNING}/next"

# Jobs delete from these subfolders, and other tools read all that is in them as one table.
MANAGED = ("documents", "source_documents", "terms", STATE, RUNNING)


def is_inside(name: object) -> bool:
    """Whether a relative name stays within its folder."""
    return isinstance(name, str) and not {"", ".", ".."} & set(name.split("/"))
