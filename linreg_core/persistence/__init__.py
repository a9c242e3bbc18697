"""An analysis as a file that can be opened again, and as a script."""
