"""The README's job, for .ci/check-install to run with an installed package in an empty folder."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import lsa_dask

SAMPLES = Path(__file__).resolve().parents[1] / "data_samples"
COMMAND = Path(sys.executable).with_name("lsa-dask")


def command(*arguments):
    done = subprocess.run([COMMAND, *arguments, "--json", "--quiet"], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


assert Path(lsa_dask.__file__).is_relative_to(sys.prefix), lsa_dask.__file__
fitted = command("fit", SAMPLES / "demo.csv", "-o", "model", "-k", "20", "--keep", "label")
assert fitted["counts"]["documents"] == 300 and fitted["convergence"]["converged"]

model = lsa_dask.load("model")
assert model.transform(SAMPLES / "banks.csv", "new")["counts"]["documents"] == 9
assert {hit["label"] for hit in model.search("roast potatoes", n=3)} == {"cooking"}
first = model.documents().head(1).iloc[0]
assert abs(model.transform([first["snippet"]])[0] - first["vector"]).max() < 1e-5

if find_spec("vl_convert"):
    assert model.report("report.html")["counts"]["drawn_documents"] == 300
    assert model.plot_spectrum().to_png().startswith(b"\x89PNG")
else:
    refused = subprocess.run(
        [COMMAND, "report", "model", "-o", "report.html"], capture_output=True, text=True
    )
    assert refused.returncode == 2 and "pip install 'vl-convert-python" in refused.stderr, refused.stderr
if find_spec("sklearn"):
    assert lsa_dask.LSA(2).fit_transform(model.documents()["snippet"].compute()).shape == (300, 2)
