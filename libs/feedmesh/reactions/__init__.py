"""The descriptor table of reaction kinds, and the conversion of reactions into Counters and ViewerState."""
