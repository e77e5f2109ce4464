"""Beats from a pulse wave, and heart rate variability from beats."""
