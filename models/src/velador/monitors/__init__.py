"""Chunks in, readings out: one monitor for each kind of signal."""
