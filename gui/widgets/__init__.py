"""The parts that views are built from. Whatever text they are given stays plain text."""
