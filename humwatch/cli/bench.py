"""`humwatch bench`."""

from pathlib import Path
from typing import Annotated

import typer

from humwatch.cli.options import Json, Screenshot, SettingsName, Speed

commands = typer.Typer()


@commands.command()
def bench(
    settings: SettingsName,
    simulate: Annotated[
        bool, typer.Option("--simulate", help="Rehearse on the simulator. No real relay is switched.")
    ] = False,
    board: Annotated[
        str | None, typer.Option(metavar="lcus|numato|modbus|hand", help="With --simulate: the relay board to imitate.")
    ] = None,
    ask: Annotated[
        bool, typer.Option("--ask", help="With --simulate and no console: answer the prompts yourself.")
    ] = False,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The campaign's folder. One that was begun there goes on.")
    ] = None,
    speed: Speed = "1",
    headless: Annotated[bool, typer.Option("--headless", help="Use the terminal in place of the console.")] = False,
    as_json: Json = False,
    screenshot: Screenshot = None,
) -> None:
    """Record faults on a test transformer, and train a model.

    It sets each fault by relay or asks you to, records it, trains and scores a model, and then tests that model on
    faults in a secret order. The software is no safety interlock.
    """
    from humwatch.bench.launch import launch_bench
    from humwatch.bench.plan import BenchPlan

    plan = BenchPlan.of(settings, data, speed, simulate=simulate, board=board)
    launch_bench(plan.but(screenshot=screenshot), ask=ask, headless=headless, as_json=as_json)
