"""The stages that turn a file into a `Table`. docs/architecture.md describes their order."""
