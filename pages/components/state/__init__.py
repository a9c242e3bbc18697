"""What the dashboard knows: the analysis, its history, and the data and fits derived from it."""
