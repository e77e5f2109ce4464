"""The Velador host: stores what nodes report, and shows it."""
