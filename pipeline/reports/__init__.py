"""Self-contained reports, as HTML or PDF."""
