"""The five lessons of the Leakage page. Each has a `CLAIM`, a `sidebar` and a `draw`."""
