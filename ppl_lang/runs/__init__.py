"""The run folder: writing it, and reading it back. docs/files.md gives the format."""
