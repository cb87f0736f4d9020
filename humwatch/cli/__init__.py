"""The commands. A module here imports heavy libraries only inside its commands, so that `--help` is quick."""
