"""The run folder: writing it, and reading it back. docs/runs.md gives the format."""
