"""Reads files into tables, and describes their rows and columns."""
