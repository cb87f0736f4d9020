"""Wires a bench campaign to its rig, its signal, the supervisor and the terminal."""
