"""One package a screen, and `common` for what several show."""
