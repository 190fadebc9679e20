"""Names for what has been computed, which change when anything that it depends on does."""

import hashlib
import json
from typing import Any


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]
