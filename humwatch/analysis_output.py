"""What `analyze` prints."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from humwatch.daq.wording import counted
from humwatch.monitor.wording import result_line
from humwatch.pipeline.batch.summary import Summary
from humwatch.pipeline.batch.tasks import Judged
from humwatch.pipeline.diagnosis.learning.score import percent
from humwatch.pipeline.monitor.clock_text import clock_text
from humwatch.pipeline.monitor.display import state_text
from humwatch.printing import READER_LEFT, drop_output, printable


def analysis_text(
    judged: Iterable[Judged], paths: Sequence[Path], *, as_json: bool, summary_only: bool
) -> Iterator[list[str]]:
    """Lines, in groups that are ready together."""
    for file, parts in groupby(judged, lambda part: part.file):
        name, summary = str(paths[file]), Summary()
        if not (as_json or summary_only):
            yield [printable(name)]
        for part in parts:
            for results in part.results:
                summary.add(results)
            if not summary_only:
                every = (result for results in part.results for result in results)
                yield [result.as_json(file=name) if as_json else result_line(result) for result in every]
        if not as_json:
            yield [*_summary_lines(name, summary), ""]
        elif summary_only:
            findings = [finding._asdict() for finding in summary.findings()]
            facts = {"windows": summary.windows, "simulated": summary.simulated, "findings": findings}
            yield [json.dumps({"file": name} | facts)]


def _summary_lines(name: str, summary: Summary) -> Iterator[str]:
    count = counted(summary.windows, "window")
    yield printable(f"Summary of {name}: {count}{', SIMULATED' * summary.simulated}")
    for finding in summary.findings():
        state = state_text(finding.state, finding.reason)
        cause = finding.label or (finding.reason if state == "CANNOT ASSESS" else None)
        what = state + (f" ({cause})" if cause else "")
        share = f"{finding.windows:,} ({percent(finding.windows / summary.windows)})"
        yield printable(f"  {finding.method:<11}  {what:<30}  {share:>16}  first at {clock_text(finding.first_time)}")


def print_all(groups: Iterable[list[str]]) -> None:
    """It stops early if the reader of a pipe has had enough."""
    for lines in groups:
        try:
            print(*lines, sep="\n", flush=True)
        except OSError as error:
            if error.errno not in READER_LEFT:
                raise
            drop_output()
            return
