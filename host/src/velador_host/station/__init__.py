"""The web page that staff watch."""
