"""Deals the demo corpus into a lake, to try jobs/nightly.py on: most of it on day 1, and a little each day.

python jobs/sample_lake.py LAKE DAY...
"""

import argparse
import random
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet as pq

CORPUS = Path(__file__).resolve().parents[1] / "data_samples" / "demo.csv"
FIRST, DAILY, DAYS = 255, 5, 10


def write_day(lake: Path, day: int) -> None:
    table = pyarrow.csv.read_csv(CORPUS)
    order = random.Random(0).sample(range(len(table)), len(table))
    stop = FIRST + DAILY * (day - 1)
    folder = lake / f"date=2025-01-{day:02}"
    folder.mkdir(parents=True, exist_ok=True)
    pq.write_table(table.take(order[0 if day == 1 else stop - DAILY : stop]), folder / "part-0.parquet")


def main() -> None:
    parser = argparse.ArgumentParser(description="Write days of January 2025 to a sample lake.")
    parser.add_argument("lake", type=Path)
    parser.add_argument("days", nargs="+", type=int, choices=range(1, DAYS + 1))
    args = parser.parse_args()
    for day in args.days:
        write_day(args.lake, day)


if __name__ == "__main__":
    main()
