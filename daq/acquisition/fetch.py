"""Both ends of the `fetch` command, which hands out recorded samples in pieces of bounded size."""

from collections.abc import Callable, Iterator
from pathlib import Path

from humwatch.daq.acquisition.messages import Fetch, Piece
from humwatch.daq.errors import InputError
from humwatch.daq.files.options import ReadOptions
from humwatch.daq.files.recorded import recorded_runs
from humwatch.daq.recording.catalog import parts_in
from humwatch.daq.recording.pieces import joined
from humwatch.daq.stream import Chunk

# 2 MB of samples, whatever the number of channels.
PIECE_VALUES = 500_000

Fetcher = Callable[[Fetch], Piece]


class Archive:
    """Reads a recordings folder that may be in use. It touches the disk, so offer `fetch` as a slow command."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def fetch(self, wanted: Fetch) -> Piece:
        """The earliest unbroken stretch that is on disk of the samples wanted."""
        run, first, end = wanted.run, wanted.first, wanted.end
        parts = [
            part
            for part in parts_in(self._folder)
            if part.header.stream.run_id == run and part.spans and part.spans[0][0] < end and first < part.spans[-1][1]
        ]
        blocks: list[Chunk] = []
        for block in recorded_runs(parts, ReadOptions(), None)[0].read(first, end) if parts else ():
            if blocks and block.first_sample != blocks[-1].end_sample:
                break
            blocks.append(block)
            if (block.end_sample - blocks[0].first_sample) * len(block.data) >= PIECE_VALUES:
                break
        return Piece.of(joined(blocks)) if blocks else Piece()


def fetched(fetch: Fetcher, run: str, first: int, end: int) -> Iterator[Chunk]:
    """All that is on disk of samples `first` to `end`, in order."""
    while first < end and (piece := fetch(Fetch(run=run, first=first, end=end)).chunk):
        if not (piece.stream.run_id == run and first <= piece.first_sample < piece.end_sample <= end):
            raise InputError("Acquisition sent other samples than were asked for.")
        yield piece
        first = piece.end_sample
