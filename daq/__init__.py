"""Signals in: the window type, sources, file readers, the recorder and the acquisition loop."""
