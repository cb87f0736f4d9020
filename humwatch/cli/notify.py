"""`notify`: checks that notifications reach somebody."""

import json
from pathlib import Path
from typing import Annotated

import typer

from humwatch.daq.errors import HumwatchError, InputError

commands = typer.Typer()
notify = typer.Typer(no_args_is_help=True)
commands.add_typer(notify, name="notify", help="Check that notifications reach somebody.")


@notify.command("test")
def send_test(
    settings: Annotated[str, typer.Argument(metavar="TOML", help="A settings or fleet file with [outputs.notify].")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the outcome as JSON.")] = False,
) -> None:
    """Send a test message to every destination.

    It says which ones took it. No monitor needs to be running.
    """
    from humwatch.pipeline.monitor.outputs.notify.destinations import read_destinations
    from humwatch.pipeline.monitor.outputs.notify.notice import Urgency, monitor_name, notice
    from humwatch.settings import load_outputs

    outputs, names = load_outputs(settings)
    if outputs.notify is None or not outputs.notify.enabled:
        raise InputError(
            f'Notifications are off in {Path(settings).name}. Give it [outputs.notify] with urls_file = "FILE", '
            "and without enabled = false."
        )
    name = monitor_name(names)
    lines = [f"This is a test from humwatch, and no alarm. The alarms of {name} will arrive in the same way."]
    message = notice(f"{name}: test message", lines, Urgency.INFO, simulated=False)
    failures = {each.name: each.send(message) for each in read_destinations(outputs.notify.urls_file)}
    if as_json:
        print(json.dumps([{"destination": to, "sent": not why, "cause": why} for to, why in failures.items()]))
    else:
        print(*(f"Not sent to {to}: {why}." if why else f"Sent to {to}." for to, why in failures.items()), sep="\n")
    if failed := [to for to, why in failures.items() if why]:
        raise HumwatchError(f"The test did not reach {', '.join(failed)}. Check the URL, and the way to its server.")
