"""Inputs, progress, shared docstrings, type names and installed paths."""
