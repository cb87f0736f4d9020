"""Writes labelled simulated runs as recordings with a manifest."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from daq.atomic import write_atomically
from daq.errors import InputError
from daq.recording.writer import write_recording
from pipeline.learning.manifest import manifest_content
from sim.dataset import LabelledRun

MANIFEST_NAME = "manifest.csv"


def write_runs(runs: Sequence[LabelledRun], folder: Path, report: Callable[[str, int, int], None]) -> Path:
    """The manifest comes last, so a folder that has one is complete."""
    manifest = folder / MANIFEST_NAME
    places = {label: place for place, label in enumerate(dict.fromkeys(run.label for run in runs), 1)}
    # The place keeps labels apart that differ only in case or punctuation.
    names = [f"{run.run}-class{places[run.label]}-{re.sub(r'[^A-Za-z0-9]+', '-', run.label)[:40]}.tdms" for run in runs]
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder with -o.")
    for path in [manifest, *(folder / name for name in names)]:
        if path.exists():
            raise InputError(f"{path} exists already, and is never overwritten. Give another folder with -o.")

    rows = []
    for done, (run, name) in enumerate(zip(runs, names, strict=True), 1):
        write_recording(folder / name, run.chunks())
        rows.append((name, run.label, run.run))
        report("Simulating", done, len(runs))
    write_atomically(manifest, manifest_content(rows))
    return manifest
