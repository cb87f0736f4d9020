"""Writes and reads our own recordings."""
