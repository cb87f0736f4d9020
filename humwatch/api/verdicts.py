"""Whole verdicts, for windows in memory and for files alike."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Self, overload

from humwatch.api.frames import Tabular, plain
from humwatch.api.workers import workers
from humwatch.daq.stream import Window
from humwatch.pipeline.batch import offline, tasks
from humwatch.pipeline.batch.reading import BEFORE_THE_START, Extent
from humwatch.pipeline.batch.summary import Finding, Summary
from humwatch.pipeline.diagnosis.model import Model
from humwatch.pipeline.diagnosis.results import Result

COLUMNS = ("run", "window", "time", "simulated", "method", "model", "state", "label", "reason", "message")


class Analysis(Sequence[Result], Tabular):
    """A `Result` for each window and method, in order. `files` names the file of each, and is empty for an array's."""

    def __init__(self, windows: Iterable[tuple[str, list[Result]]]) -> None:
        self._summary = Summary()
        self._results: list[Result] = []
        self.files: list[str] = []
        for file, results in windows:
            self._summary.add(results)
            self._results += results
            self.files += [file] * len(results)

    @classmethod
    def of_windows(
        cls, windows: Sequence[Window], models: Sequence[Model], files: Sequence[str] = (), scheduler: str | None = None
    ) -> Self:
        size = tasks.windows_per_task(Extent(len(windows), windows[0].data.size, False), models)
        parts = (windows[first : first + size] for first in range(0, len(windows), size))
        # A piece is judged a batch at a time, so that the gate's workings never pile up.
        pieces = (tasks.Piece(0, [(BEFORE_THE_START, window) for window in part], 1.0) for part in parts)
        with workers(scheduler, mostly_python=offline.is_mostly_python([], models)) as executor:
            done = executor.map(partial(tasks.judge_pieces, [piece], models) for piece in pieces)
            results = [results for some in done for judged in some for results in judged.results]
        return cls(zip(files or [""] * len(results), results, strict=True))

    @property
    def findings(self) -> list[Finding]:
        """How often each method gave each verdict, the worst first."""
        return self._summary.findings()

    def to_dict(self) -> dict[str, list[Any]]:
        """The details that are single numbers, such as `severity` and `score`, get columns too."""
        columns = {name: [plain(getattr(result, name)) for result in self] for name in COLUMNS}
        numbers = dict.fromkeys(key for its in self for key, value in its.details.items() if isinstance(value, float))
        return {"file": list(self.files)} | columns | {key: [its.details.get(key) for its in self] for key in numbers}

    @overload
    def __getitem__(self, place: int) -> Result: ...

    @overload
    def __getitem__(self, place: slice) -> list[Result]: ...

    def __getitem__(self, place: int | slice) -> Result | list[Result]:
        return self._results[place]

    def __iter__(self) -> Iterator[Result]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def __repr__(self) -> str:
        lines = [f"Analysis of {self._summary.windows:,} {'simulated ' * self._summary.simulated}window(s)"]
        for finding in self.findings:
            cause = f" ({what})" if (what := finding.label or finding.reason) else ""
            lines.append(f"  {finding.method}: {finding.windows:,} {finding.state}{cause}")
        return "\n".join(lines)
