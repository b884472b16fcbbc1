"""The lessons of the Leakage page. Each module is a `guessing.Lesson`."""
