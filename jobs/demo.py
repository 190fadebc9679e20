"""The demo job from Python: fit on the training rows, then fold in the held-out ones.

python jobs/demo.py OUTPUT_FOLDER

With an active dask.distributed Client, the same calls run on its cluster.
"""

import argparse
import logging
from pathlib import Path

import lsa_dask

JOBS = Path(__file__).resolve().parent
CORPUS = JOBS.parent / "data_samples" / "demo.csv"


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the demo corpus and fold in its held-out rows.")
    parser.add_argument("output", help="the folder or URL to write under")
    output = parser.parse_args().output
    logging.basicConfig(level=logging.INFO, format="%(message)s")

    model = lsa_dask.fit(CORPUS, f"{output}/model", config=JOBS / "demo.toml")
    held_out = model.transform(CORPUS, f"{output}/held-out", where="split=test", overwrite=True)["counts"]
    print(f"Fitted {model.k} dimensions to {model.info()['counts']['documents']} documents.")
    print(f"Folded in {held_out['documents']} more; {held_out['unknown_share']:.0%} of their words were new.")


if __name__ == "__main__":
    main()
