"""Checks the installation and the wiring, and says what to fix."""
