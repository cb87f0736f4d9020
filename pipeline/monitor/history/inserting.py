"""Puts records into an open history, and removes what has grown old."""

import json
from collections.abc import Iterable, Sequence
from itertools import chain

from humwatch.pipeline.monitor.history.schema import DAY, HOUR, MINUTE, TREND_SPANS
from humwatch.pipeline.monitor.history.series import only_summed, series_of
from humwatch.pipeline.monitor.history.store import STREAM, History
from humwatch.pipeline.monitor.history.trends import has_days, minutes_kept_from
from humwatch.pipeline.monitor.records import JudgedWindow, Record

PRUNE_EVERY_WINDOWS = 500
ROWS_PER_STATEMENT = 64
TABLES = ("windows", "results", "events", "journal", "alarm_states", "trends")

# The values that the trends have yet to get, by minute and series.
_Unsummed = dict[tuple[int, str], list[float]]

_ADD_TO_TREND = """
INSERT INTO trends VALUES {} ON CONFLICT (span, start, series) DO UPDATE
SET low = min(low, excluded.low), high = max(high, excluded.high), total = total + excluded.total,
    count = count + excluded.count
"""
_DAYS_FROM_HOURS = f"""
INSERT INTO trends SELECT {DAY}, start / {DAY} * {DAY}, series, min(low), max(high), sum(total), sum(count)
FROM trends WHERE span = {HOUR} GROUP BY 2, 3
"""
# A little at a time, so that years of an earlier release's minutes do not hold up the writer.
_THIN = f"""
DELETE FROM trends WHERE span = {MINUTE}
AND start < min(:kept_from, (SELECT min(start) FROM trends WHERE span = {MINUTE}) + :seconds)
"""
# Events stay. So does the alarms' state at the oldest window that is kept.
_PRUNE = (
    "DELETE FROM results WHERE window_id < :oldest",
    "DELETE FROM windows WHERE id < :oldest",
    "DELETE FROM journal WHERE after_window < :oldest",
    "DELETE FROM alarm_states WHERE after_window < "
    "(SELECT max(after_window) FROM alarm_states WHERE after_window < :oldest)",
)


def insert(history: History, records: Iterable[Record], keep_seconds: float) -> None:
    """All of them or none."""
    with history.db as db:
        last_id = history.last_window_id()
        if not has_days(history):
            db.execute(_DAYS_FROM_HOURS)
        unsummed: _Unsummed = {}
        listed: set[tuple[str, str]] = set()
        for record in records:
            for table in TABLES if record.wipe_first else ():
                db.execute(f"DELETE FROM {table}")
                unsummed.clear()
            if record.window is not None and (added := _insert_window(history, record.window, listed, unsummed)):
                last_id = added
                if last_id % PRUNE_EVERY_WINDOWS == 0:
                    # Age is counted in windows, so that a wrong clock cannot erase anything.
                    for statement in _PRUNE:
                        db.execute(statement, {"oldest": last_id - keep_seconds / record.window.stream.window_seconds})
                    _add_to_trends(history, unsummed)
                    seconds = 20 * PRUNE_EVERY_WINDOWS * record.window.stream.window_seconds
                    db.execute(_THIN, {"kept_from": minutes_kept_from(history), "seconds": seconds})
            if record.entry is not None:
                db.execute("INSERT INTO journal VALUES (NULL, ?, ?)", (last_id, record.entry.as_json()))
            rows = [(last_id, event.time, event.kind, event.as_json()) for event in record.events]
            _insert_rows(history, "INSERT INTO events (after_window, time, kind, event) VALUES {}", rows)
            if record.alarms is not None:
                db.execute("REPLACE INTO alarm_states VALUES (?, ?)", (last_id, record.alarms.model_dump_json()))
        _add_to_trends(history, unsummed)


def _add_to_trends(history: History, unsummed: _Unsummed) -> None:
    sums = [(minute, name, min(its), max(its), sum(its), len(its)) for (minute, name), its in unsummed.items()]
    rows = [(span, minute // span * span, *rest) for span in TREND_SPANS for minute, *rest in sums]
    _insert_rows(history, _ADD_TO_TREND, rows)
    unsummed.clear()


def _insert_rows(history: History, statement: str, rows: Sequence[tuple[object, ...]]) -> None:
    """Many rows a statement, since `executemany` gives up the interpreter for each, and must then wait for it."""
    for first in range(0, len(rows), ROWS_PER_STATEMENT):
        some = rows[first : first + ROWS_PER_STATEMENT]
        places = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
        history.db.execute(statement.format(places), list(chain.from_iterable(some)))


def _insert_window(
    history: History, window: JudgedWindow, listed: set[tuple[str, str]], unsummed: _Unsummed
) -> int | None:
    """Its id, or None if the history had it already. `listed` holds the runs and setups that it is known to have."""
    db, run, series = history.db, window.stream.run_id, series_of(window)
    setup = json.dumps(window.setup.model_dump(), sort_keys=True)
    if (run, setup) not in listed:
        listed.add((run, setup))
        db.execute("INSERT OR IGNORE INTO runs VALUES (NULL, ?, ?)", (run, STREAM.dump_json(window.stream).decode()))
        db.execute("INSERT OR IGNORE INTO setups VALUES (NULL, ?)", (setup,))
    added = db.execute(
        "INSERT OR IGNORE INTO windows VALUES "
        "(NULL, (SELECT id FROM runs WHERE run = ?), ?, ?, (SELECT id FROM setups WHERE setup = ?), ?)",
        (run, window.index, window.time, setup, json.dumps(series, separators=(",", ":"))),
    )
    if not added.rowcount:
        return None
    rows = [
        (
            added.lastrowid,
            it.method,
            it.state,
            it.label,
            it.reason,
            it.latency_ms,
            it.message,
            json.dumps(it.details),
            it.model,
        )
        for it in window.results
    ]
    _insert_rows(history, "INSERT INTO results VALUES {}", rows)
    minute = int(window.time // MINUTE * MINUTE)
    for name, value in (series | only_summed(window)).items():
        unsummed.setdefault((minute, name), []).append(value)
    return added.lastrowid
