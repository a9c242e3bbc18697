"""Where the table is among the lines of a text file or a sheet."""
