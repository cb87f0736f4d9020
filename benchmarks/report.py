"""What every benchmark shares: where the public recordings are, and how a table is printed."""

from collections.abc import Iterable, Sequence
from pathlib import Path

PUBLIC_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def met(condition: bool) -> str:
    return "met" if condition else "**missed**"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, each row as soon as it is measured."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
