"""A bar for each stage. Only a terminal pays for importing rich."""

import sys

from rich import progress as rich
from rich.console import Console
from rich.table import Column

from lsa_dask.cli.terminal import inert
from lsa_dask.runtime.progress import Progress


class Bars(Progress):
    def __init__(self) -> None:
        super().__init__()
        self.display = rich.Progress(
            rich.TextColumn("{task.description:<10}", markup=False),
            rich.BarColumn(bar_width=24),
            rich.TaskProgressColumn(),
            rich.TimeElapsedColumn(),
            rich.TextColumn(
                "{task.fields[detail]}", markup=False, table_column=Column(overflow="crop", max_width=60)
            ),
            console=Console(stderr=True, markup=False, emoji=False, highlight=False),
            redirect_stdout=False,
            # Drawing holds the GIL, which the scheduler needs.
            refresh_per_second=5,
        )
        self._open: list[rich.TaskID] = []

    def begin(self, stage: str) -> None:
        self._open.append(self.display.add_task(inert(stage, sys.stderr), total=None, detail=""))

    def update(self, done: int, total: int | None, detail: str = "") -> None:
        if not self._open:
            return
        # A stage may run several graphs, and rich stops the clock of a bar that has once been full.
        completed = min(done, 0.99 * total) if total else done
        self.display.update(self._open[-1], completed=completed, total=total)
        if detail:
            self.display.update(self._open[-1], detail=inert(detail, sys.stderr))

    def end(self, seconds: float) -> None:
        self.display.update(self._open.pop(), completed=1, total=1, detail="")
