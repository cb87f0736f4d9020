"""The acquisition process: reads a source, records it, and hands its windows to the worker."""
