"""Faces, skin traces, the pulse in them, and expression."""
