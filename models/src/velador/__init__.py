"""The Velador library: data types and all the maths, the same for a live node and for files."""
