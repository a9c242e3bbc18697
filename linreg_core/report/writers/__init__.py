"""The writers of the output formats. Each imports its third-party library lazily."""
