"""Computed columns: a formula language whose every operation reads one row. docs/columns.md is its manual."""
