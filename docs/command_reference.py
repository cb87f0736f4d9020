"""Writes `docs/commands.md` from the commands' own help: `python docs/command_reference.py`."""

import inspect
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

from humwatch.cli.app import app
from humwatch.cli.options import READ_OPTIONS

PAGE = Path(__file__).with_name("commands.md")
LEAST_COMMON_USES = 5
INTRODUCTION = """\
<!-- Made by docs/command_reference.py from the help texts in humwatch/cli. Edit those, and run it. -->

# Commands

`humwatch COMMAND --help` prints the same as this page, and `humwatch --version` prints the release. A command ends with
the exit status 0, or with 2 and a message that names the cause.
"""


def commands_in(group: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Every command and group of commands, in the order of `--help`."""
    for word, command in getattr(group, "commands", {}).items():
        yield f"{name}{word}", command
        yield from commands_in(command, f"{name}{word} ")


def prose(text: str) -> str:
    """Marks options as code, and keeps Markdown from reading the rest as its own."""
    return re.sub(r"(`.*?`)|(--[a-z-]+|\w+://\S*\w|'\S*\*'|\[[\w.]+\])", lambda word: word[1] or f"`{word[2]}`", text)


def spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        word = (parameter.metavar or parameter.name.upper()).replace("[", "").replace("]", "")
        return word if parameter.required else f"[{word}]"
    value = "" if parameter.is_flag else parameter.metavar
    return f"{', '.join(sorted(parameter.opts, key=len))} {value}".strip()


def row(parameter: Any) -> str:
    has_default = parameter.default not in (None, "") and parameter.default is not False
    # A bar cannot be escaped inside code in a way that both a code host and MkDocs read.
    name = spelling(parameter).replace("|", "` or `")
    return f"| `{name}` | {prose(parameter.help)}{f' Default: `{parameter.default}`.' * has_default} |"


def table(rows: list[str]) -> list[str]:
    return ["| Argument or option | Meaning |", "|---|---|", *rows, ""] if rows else []


def is_optional(parameter: Any) -> bool:
    return parameter.param_type_name == "option" and not parameter.required


def own_parameters(command: Any) -> list[Any]:
    reads_files = READ_OPTIONS.keys() <= {each.name for each in command.params}
    return [each for each in command.params if not (reads_files and each.name in READ_OPTIONS)]


def section(name: str, command: Any, common: list[str]) -> Iterator[str]:
    yield from (f"{'#' * (1 + len(name.split()))} {name}", "", prose(inspect.cleandoc(command.help)), "")
    if hasattr(command, "commands"):
        return
    own = own_parameters(command)
    usage = [re.sub(r", --[a-z-]+", "", spelling(each)) for each in own if not is_optional(each)]
    yield from ("```text", " ".join(["humwatch", name, *usage, *["[OPTIONS]"] * (len(own) > len(usage))]), "```", "")
    shared = [each for each in own if is_optional(each) and row(each) in common]
    yield from table([row(each) for each in own if each not in shared])
    more = [f"[Common options](#common-options): {', '.join(f'`{each.opts[0]}`' for each in shared)}."] * bool(shared)
    more += ["It takes the [options for reading files](#options-for-reading-files)."] * (own != command.params)
    yield from (" ".join(more), "") if more else ()


def page() -> str:
    commands = dict(commands_in(get_command(app)))
    uses = Counter(row(each) for command in commands.values() for each in own_parameters(command) if is_optional(each))
    common = sorted(text for text, count in uses.items() if count >= LEAST_COMMON_USES)
    lines = [INTRODUCTION, "| Command | What it does |", "|---|---|"]
    lines += [
        f"| [`{name}`](#{name}) | {its.help.splitlines()[0]} |" for name, its in commands.items() if " " not in name
    ]
    lines += ["", *(line for name, command in commands.items() for line in section(name, command, common))]
    lines += ["## Common options", "", *table(common)]
    reading = [row(each) for each in commands["info"].params if each.name in READ_OPTIONS]
    return "\n".join([*lines, "## Options for reading files", "", *table(reading)])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
