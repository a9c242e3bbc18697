"""Controls, tables and charts that any screen can use."""
