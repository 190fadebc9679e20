import base64
import json
import re
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa

SAMPLES = Path(__file__).resolve().parents[2] / "data_samples"
BANKS, DEMO = SAMPLES / "banks.csv", SAMPLES / "demo.csv"

AWKWARD = [
    '</script><script>document.title="ran"</script>',
    "<img src=x onerror=\"document.title='ran'\">",
    "<!-- <b>bold</b><br> &amp; ]]>",
    "{{7*7}} {% raw %} ${7*7} %{x} $x^2$",
    "\x1b[31mred\x1b]0;title\x07",
    "datum.x']+'\\",
    "__proto__",
    "constructor",
]
#: As a reader should see them.
SHOWN = [text.replace("\x1b", r"\x1b").replace("\x07", r"\x07") for text in AWKWARD]


def awkward_table():
    """Each of those as an id, a label and a term, and the first two as names of columns."""
    n = len(AWKWARD)
    return pa.table(
        {
            "id": AWKWARD,
            "text": [[AWKWARD[i], AWKWARD[(i + 1) % n], AWKWARD[i // 4]] for i in range(n)],
            AWKWARD[0]: [AWKWARD[i // 2] for i in range(n)],
            AWKWARD[1]: AWKWARD,
        }
    )


def embedded(page):
    return json.loads(re.search('<script id="data".*?>(.*?)</script>', page.read_text("utf-8"))[1])


def signals(spec):
    return {signal["name"]: signal.get("value") for signal in spec["signals"]}


def coordinates(spec, term=0):
    """Each drawn document's (or term's) vector, by name."""
    step = np.array(signals(spec)["extents"][term]["step"])
    return {row["name"]: row["v"] * step for row in spec["data"][0]["values"] if row["term"] == term}


def square(packed):
    levels = np.frombuffer(zlib.decompress(base64.b64decode(packed)), np.uint8)
    return levels.reshape(round(len(levels) ** 0.5), -1)


def stored(frame, key):
    frame = frame.compute(scheduler="sync")
    return dict(zip(frame[key], map(np.asarray, frame["vector"]), strict=True))
