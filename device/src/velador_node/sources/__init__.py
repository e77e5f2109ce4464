"""One file for each kind of camera and each serial protocol."""
