"""What the server does outside a script run, and the browser's half of it."""
