"""EEG and eye movements, in numpy alone: scipy.signal would add 75 MB to a node."""
