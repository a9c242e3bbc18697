"""Rows that summarize other rows."""
