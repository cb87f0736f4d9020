"""Whether the disk has room, and how long the budget keeps each tier of the signal."""

import shutil
import tempfile
from pathlib import Path

from humwatch.daq.folder import DataFolder
from humwatch.daq.recording.budget import (
    BYTES_PER_VALUE,
    GIGABYTE,
    Usage,
    bytes_beside_recordings,
    history_bytes,
    outlook,
)
from humwatch.daq.recording.catalog import parts_in
from humwatch.daq.recording.pins import Pins
from humwatch.daq.recording.retention import PinnedTime, is_routine, removable
from humwatch.daq.recording.status import rough_span
from humwatch.daq.settings import AcquisitionSettings
from humwatch.doctor.finding import Finding, Status
from humwatch.monitor.history_size import full_history_bytes
from humwatch.settings import Settings

LEAST_FREE_BYTES = GIGABYTE
SECONDS_PER_DAY = 86_400


def check_disk(folder: Path, acquisition: AcquisitionSettings | None) -> Finding:
    existing = _nearest_existing(folder)
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        return Finding("problem", "disk", f"Cannot write in {existing}: {error.strerror}. Give a folder with --data.")
    free = shutil.disk_usage(existing).free
    text = f"{free / GIGABYTE:.1f} GB free for {folder.resolve()}."
    daily = 0.0
    if acquisition is not None:
        daily = acquisition.rate_hz * len(acquisition.channels) * BYTES_PER_VALUE * SECONDS_PER_DAY
        text += f" A day of raw signal takes {daily / GIGABYTE:.1f} GB."
    if free >= max(daily, LEAST_FREE_BYTES):
        return Finding("ok", "disk", text)
    status: Status = "problem" if free < LEAST_FREE_BYTES else "advice"
    return Finding(status, "disk", f"{text} Free some space, or give a folder on another disk with --data.")


def check_budget(path: Path, settings: Settings) -> Finding:
    recording, acquisition, folder = settings.recording, settings.acquisition, DataFolder(path)
    if not recording.enabled:
        return Finding("advice", "budget", "Recording is off, so no signal is kept.")
    now, history = _usage(folder, settings), full_history_bytes(settings, folder)
    growth = max(history - history_bytes(folder), 0)
    roles = [channel.role for channel in acquisition.channels]
    lasts = outlook(now, growth, recording, acquisition.rate_hz, roles, acquisition.window_seconds)
    captures = "no periodic captures"
    if lasts.captures_seconds:
        captures = (
            f"a capture every {rough_span(recording.capture_every_seconds)} for {rough_span(lasts.captures_seconds)}"
        )
    limit = "The budget of" if now.capacity == recording.budget_gb * GIGABYTE else "The disk's room for"
    text = (
        f"{limit} {now.capacity / GIGABYTE:.3g} GB keeps the whole signal for {rough_span(lasts.whole_seconds)} at "
        f"first and {rough_span(lasts.least_whole_seconds)} in the end, {captures}, and each window's results for "
        f"{settings.monitor.history_days:g} days. The history will take about {history / GIGABYTE:.0f} GB."
    )
    fix = "Give it more room, lower monitor.history_days, or move old incidents away."
    if not now.fits:
        return Finding("advice", "budget", f"{text} What the folder holds does not fit. {fix}")
    if not Usage(now.capacity, now.fixed + growth, now.pinned, captures=now.capacity).fits:
        return Finding("advice", "budget", f"{text} In time that will not fit. {fix}")
    return Finding("ok", "budget", text)


def _usage(folder: DataFolder, settings: Settings) -> Usage:
    parts = parts_in(folder.recordings)
    routine = list(filter(is_routine, parts))
    whole = [part for part in routine if not part.header.holds_captures]
    (pins := Pins(folder.recordings)).load(None)
    beside, recorded = bytes_beside_recordings(folder), sum(part.size for part in parts)
    existing = _nearest_existing(folder.path)
    on_disk = beside + recorded + shutil.disk_usage(existing).free - settings.recording.keep_free_gb * GIGABYTE
    return Usage(
        capacity=max(min(settings.recording.budget_gb * GIGABYTE, on_disk), 0),
        fixed=beside + recorded - sum(part.size for part in routine),
        pinned=removable(whole, PinnedTime(pins.current().values()), 0)[1],
        captures=sum(part.size for part in routine if part.header.holds_captures),
    )


def _nearest_existing(path: Path) -> Path:
    return next(place for place in (path.resolve(), *path.resolve().parents) if place.exists())
