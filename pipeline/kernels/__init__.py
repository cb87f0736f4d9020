"""Compiled decompositions, entropies and clustering."""
