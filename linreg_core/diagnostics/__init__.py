"""Checks of a fit's assumptions, fixes for violations, and sensitivity analysis. docs/checks.md states the rules."""
