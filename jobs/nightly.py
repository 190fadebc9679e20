"""Keeps a model of a date-partitioned lake, and a vector for each of the lake's documents, up to date.

    python jobs/nightly.py LAKE ROOT

ROOT/current.json names the model and the vectors to read. Every step may be run again, and a night that was
missed needs no backfill. docs/pipelines.md has the details.
"""

import argparse
import logging
import re
import sys
from datetime import date
from pathlib import Path

import lsa_dask
from lsa_dask.settings import resolve
from lsa_dask.storage import Location

log = logging.getLogger("nightly")


class Night:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        # The model in use keeps its own settings, even after the job file has been changed.
        self.run = resolve({}, args.config).of("run")
        del self.run["overwrite"]
        self.root = Location(args.root, self.run["storage_options"])
        self.pointer = self.root / "current.json"
        self.current = self.pointer.read_json() if self.pointer.exists() else None

    def transform(self) -> None:
        """Fold new and changed files into the model in use."""
        if self.current:
            self._add(self._load(self.current["model"]), self.current["vectors"])

    def refresh(self) -> None:
        """When the model in use is old enough, publish its successor."""
        args, old = self.args, self.current
        if old and (args.date - date.fromisoformat(old["date"])).days < args.refresh_days:
            log.info("The model of %s stays in use.", old["date"])
            return
        new = {"date": str(args.date), "model": f"models/{args.date}", "vectors": f"vectors/{args.date}"}
        earlier = self._load(old["model"]) if old else None
        # Nobody reads an unpublished folder, so what a failed attempt left there may be replaced.
        model = lsa_dask.fit(
            args.lake, self._url(new["model"]), config=args.config, from_=earlier, overwrite=True
        )
        if old and not model.info()["refresh"]["compatible"] and not args.retrained:
            raise lsa_dask.InputError(
                f"{model.path} was not published, since its vectors cannot stand in for those in use. "
                "Retrain what depends on them, then run this again with --retrained."
            )
        self._add(model, new["vectors"], overwrite=True)
        self.pointer.write_json(new | {"model_id": model.id})
        log.info("Published the model of %s.", args.date)
        self._prune({new["date"], old["date"]} if old else {new["date"]})

    def _add(self, model: lsa_dask.Model, folder: str, overwrite: bool = False) -> None:
        counts = model.transform(self.args.lake, self._url(folder), overwrite=overwrite, **self.run)["counts"]
        log.info("%s: %d documents added, %d in all.", folder, counts["documents"], counts["total_documents"])

    def _prune(self, dates: set[str]) -> None:
        """The model before the new one stays, for readers that still have it open."""
        for folder in (self.root / "models", self.root / "vectors"):
            for name in set(folder.children()) - dates:
                is_ours = any(child.startswith("_lsa-dask.") for child in (folder / name).children())
                if is_ours and re.fullmatch(r"\d{4}-\d\d-\d\d", name):
                    (folder / name).remove()

    def _load(self, folder: str) -> lsa_dask.Model:
        return lsa_dask.load(self._url(folder), self.run["storage_options"])

    def _url(self, folder: str) -> str:
        return f"{self.args.root.rstrip('/')}/{folder}"


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("lake", help="the folder or URL that holds date=YYYY-MM-DD/ folders")
    parser.add_argument("root", help="the folder or URL to write under")
    parser.add_argument("--step", choices=["transform", "refresh"], help="run one step only")
    parser.add_argument("--date", type=date.fromisoformat, default=date.today(), help="names a new model")
    parser.add_argument("--refresh-days", type=int, default=7, help="the age at which to refresh (7)")
    parser.add_argument("--retrained", action="store_true", help="publish even an incompatible model")
    parser.add_argument("--config", type=Path, default=Path(__file__).with_suffix(".toml"))
    args = parser.parse_args(arguments)
    if args.refresh_days < 1:
        parser.error("--refresh-days must be at least 1: a published model is never written again")
    try:
        night = Night(args)
        for step in [args.step] if args.step else ["transform", "refresh"]:
            getattr(night, step)()
    except lsa_dask.LsaError as error:
        log.error("%s", error)
        return 2 if isinstance(error, lsa_dask.InputError) else 1
    return 0


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s")
    for name in ("nightly", "lsa_dask"):
        logging.getLogger(name).setLevel(logging.INFO)
    sys.exit(main())
