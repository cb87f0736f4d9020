"""The commands. A module here imports only typer at its top, so that `--help` is quick."""
