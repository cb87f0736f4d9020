"""Sources that read real devices."""
