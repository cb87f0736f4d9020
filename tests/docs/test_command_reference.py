import runpy
from pathlib import Path

from typer.main import get_command
from typer.testing import CliRunner

from humwatch.cli.app import app

WRITER = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "command_reference.py"))


def test_the_page_is_current():
    assert WRITER["PAGE"].read_text(encoding="utf-8") == WRITER["page"](), "Run: python docs/command_reference.py"


def test_no_list_of_commands_cuts_a_summary_short():
    groups = [name for name, command in WRITER["commands_in"](get_command(app)) if hasattr(command, "commands")]
    for words in ([], *map(str.split, groups)):
        listed = CliRunner().invoke(app, [*words, "--help"], terminal_width=78).output.partition("Commands:")[2]
        assert listed and "..." not in listed, listed
