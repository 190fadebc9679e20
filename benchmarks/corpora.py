"""Finding a corpus by name, and deriving others from it: `prose:x10`, `prose:csv.gz` and so on."""

import json
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks import tables
from benchmarks.generate import generate

FORMATS = ("csv", "tsv", "jsonl", "json", "csv.gz", "jsonl.zst", "txt", "files")
SAMPLE = Path(__file__).resolve().parents[1] / "data_samples" / "demo.csv"


class Missing(SystemExit):
    """A corpus is in none of the folders."""


def find(name: str, folders: Sequence[Path], work: Path) -> Path:
    """A corpus is NAME/ or NAME.parquet in one of the folders. Derived ones are built once, under `work`."""
    base, _, form = name.partition(":")
    if base == "generated":
        return built(work, f"{base}.{form}", lambda draft: generate(draft, int(float(form))))
    if base == "nine":
        return built(
            work, "nine.csv", lambda draft: pyarrow.csv.write_csv(pyarrow.csv.read_csv(SAMPLE)[:9], draft)
        )
    paths = [folder / entry for folder in folders for entry in (base, f"{base}.parquet")]
    source = next((path.resolve() for path in paths if path.exists()), None)
    if source is None:
        raise Missing(f"There is no {base}/ or {base}.parquet in {', '.join(map(str, folders))}.")
    if not form:
        return source
    if form.startswith("x"):
        return built(work, f"{base}.{form}", lambda draft: repeat(source, draft, int(form[1:])))
    return built(work, f"{base}.{form}", lambda draft: convert(source, draft, form))


def built(work: Path, name: str, build: Callable[[Path], None]) -> Path:
    target = work / "built" / name
    if not target.exists():
        draft = work / "drafts" / name / name
        shutil.rmtree(draft.parent, ignore_errors=True)
        draft.parent.mkdir(parents=True)
        build(draft)
        target.parent.mkdir(exist_ok=True)
        draft.rename(target)
    return target


def repeat(source: Path, target: Path, times: int) -> None:
    """The corpus several times over, with fresh ids."""
    target.mkdir(parents=True)
    first = 0
    for number, part in enumerate(tables.parts(source) * times):
        table = pq.read_table(part)
        ids = pa.array(range(first, first + len(table)))
        table = table.set_column(table.schema.get_field_index("id"), "id", ids)
        pq.write_table(table, target / f"part-{number:05}.parquet", row_group_size=4096, compression="zstd")
        first += len(table)


def convert(source: Path, target: Path, form: str) -> None:
    """The corpus as one file of another format, or as a folder with a file for each document."""
    table = pq.read_table(source, columns=["id", "text"])
    if form == "files":
        for row, text in enumerate(table["text"].to_pylist()):
            path = target / f"{row // 1000:05}" / f"{row:08}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
        return
    with pa.output_stream(target, compression="detect") as file:
        match form.split(".")[0]:
            case "csv":
                pyarrow.csv.write_csv(table, file)
            case "tsv":
                pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(delimiter="\t"))
            case "json":
                file.write(json.dumps(table.to_pylist(), ensure_ascii=False).encode())
            case "jsonl":
                lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in table.to_pylist())
                file.write("".join(lines).encode())
            case "txt":
                file.write("".join(" ".join(t.split()) + "\n" for t in table["text"].to_pylist()).encode())
            case _:
                raise ValueError(f"{form} is not one of {', '.join(FORMATS)}")
