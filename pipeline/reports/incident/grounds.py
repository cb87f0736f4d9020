"""What an alarm rested on. The raw signal also follows the load, so its largest change may be no part of that."""

from humwatch.daq.wording import capitalised
from humwatch.pipeline.diagnosis.cause import NAMES
from humwatch.pipeline.diagnosis.methods.baseline.changes import Change
from humwatch.pipeline.diagnosis.methods.registry import title_of
from humwatch.pipeline.diagnosis.results import Result
from humwatch.pipeline.monitor.alarms.rules import condition
from humwatch.pipeline.monitor.history.store import History
from humwatch.pipeline.monitor.incidents.incident import Trigger

Tile = tuple[str, str, str]


def result_behind(trigger: Trigger, history: History) -> Result | None:
    """None for an alarm that no method raised."""
    wanted = trigger.run, trigger.window, trigger.alarm
    results = history.results(None, trigger.time)
    return next((each for each in results if (each.run, each.window, condition.PREFIX + each.method) == wanted), None)


def surest_change(result: Result | None) -> Change | None:
    return next(iter(result.details.get("moved", ())), None) if result else None


def cause_tiles(trigger: Trigger, result: Result | None) -> list[Tile]:
    tiles = []
    if trigger.cause:
        tiles.append(("Likely cause", capitalised(NAMES[trigger.cause]), "advice, and no proof"))
    elif result:
        named = f"class {result.label}, " if result.label else ""
        tiles.append(("Verdict", result.state.capitalize(), f"{named}by {title_of(result.method)}"))
    if change := surest_change(result):
        where = f"{change['what']} on {change['channel']}"
        tiles.append((where, f"{change['change_db']:+.1f} dB", "against the baseline"))
    return tiles
