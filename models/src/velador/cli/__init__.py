"""The `velador` command."""
