"""From the bytes of each file format to cells."""
