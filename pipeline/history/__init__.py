"""Results, events and alarm states in SQLite."""

from pipeline.history.store import HISTORY_FILE, History

__all__ = ["HISTORY_FILE", "History"]
