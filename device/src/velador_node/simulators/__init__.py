"""Boards in software. They speak the real protocols over a pty, and say that they are simulated."""
