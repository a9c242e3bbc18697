"""From cells to typed columns: parse each cell, scan the column, infer its schema, convert it."""
