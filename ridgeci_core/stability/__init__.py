"""How often each feature of a catalogue is found again in subsamples of the data."""
