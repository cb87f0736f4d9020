"""The Why view."""
