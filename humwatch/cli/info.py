"""`humwatch info`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from humwatch.cli.options import Json, reads_files
from humwatch.daq.files.options import ReadOptions
from humwatch.printing import aligned, print_lines

if TYPE_CHECKING:
    from humwatch.daq.files.summary import ChannelSummary, FileSummary, TagSummary

MOST_LISTED = 10

commands = typer.Typer()


@commands.command()
@reads_files
def info(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A signal file, a recording, or a data folder.")],
    as_json: Json = False,
    *,
    options: ReadOptions,
) -> None:
    """Say what a file or recording holds."""
    import json
    import logging
    from dataclasses import asdict

    from humwatch.daq.files.source import describe

    # The notes are printed below.
    logging.getLogger("humwatch.daq.files.formats").setLevel(logging.WARNING)
    found = describe(path, options)
    if as_json:
        print(json.dumps(asdict(found)))
    else:
        print_lines(_lines(found))


def _lines(found: "FileSummary") -> list[str]:
    from humwatch.daq.files.times import utc_text

    lines = [
        f"{found.path}: {found.format}{', SIMULATED' * found.simulated}",
        f"{found.samples:,} samples per channel at {found.rate_hz:,.10g} S/s, over {found.seconds:,.6g} s",
    ]
    if found.start_time:
        lines.append(f"Starts {utc_text(found.start_time)}")
    if (jitter := (found.jitter_seconds or 0) * found.rate_hz) >= 0.001:
        lines.append(f"Jitter of the times: {found.jitter_seconds:.2g} s RMS, {jitter:.1%} of a sample")
    lines += ["", *_channel_table(found.channels), ""]
    if found.tags:
        lines += [*_tag_table(found.tags), ""]
    if found.samples_measured < found.samples:
        lines.append(f"The levels are those of {found.samples_measured:,} of the samples.")
    if len(runs := found.runs) > 1:
        lines.append(f"{len(runs)} runs{f', the last {MOST_LISTED}' * (len(runs) > MOST_LISTED)}:")
        for run in runs[-MOST_LISTED:]:
            start = utc_text(run.start_time) if run.start_time else "no clock"
            lines.append(f"  {run.run_id}  {start}  {run.seconds:,.6g} s{'  cut short' * run.cut_short}")
    gaps = found.gaps
    lines.append(f"Gaps: {len(gaps)}, {sum(gap.seconds for gap in gaps):,.6g} s in all" if gaps else "No gaps")
    for gap in gaps[:MOST_LISTED]:
        moment = utc_text(gap.time) if found.start_time else f"{gap.time:.6g} s"
        lines.append(f"  {gap.samples:,} samples from sample {gap.first_sample:,}, at {moment}")
    more = len(found.notes) - MOST_LISTED
    return lines + found.notes[-MOST_LISTED:] + [f"--json lists {more} more notes."] * (more > 0)


def _tag_table(tags: list["TagSummary"]) -> list[str]:
    rows = [["tag", "unit", "role", "least", "most", "good"]]
    for tag in tags:
        ends = ["-" if end is None else f"{end:.6g}" for end in (tag.least, tag.most)]
        rows.append([tag.name, tag.unit or "-", tag.role, *ends, f"{tag.good_share:.0%}"])
    return aligned(rows)


def _channel_table(channels: list["ChannelSummary"]) -> list[str]:
    rows = [["channel", "unit", "role", "mean", "std", ""]]
    for channel in channels:
        levels = ["-" if level is None else f"{level:.4g}" for level in (channel.mean, channel.std)]
        remarks = [f"analysed in {channel.analysed_in}"] * (channel.analysed_in != channel.unit.strip())
        remarks += [f"{channel.missing:,} values missing"] * (channel.missing > 0)
        rows.append([channel.name, channel.unit or "unknown", channel.role, *levels, ", ".join(remarks)])
    return aligned(rows)
