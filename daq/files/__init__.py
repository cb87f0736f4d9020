"""Reads signals from files."""
