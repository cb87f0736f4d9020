"""Measurements against the targets. Each module is one command: `python -m benchmarks.NAME`."""
