"""Wires sources, settings and processes together into a running monitor."""
