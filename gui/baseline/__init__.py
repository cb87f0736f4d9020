"""The Baseline view."""
