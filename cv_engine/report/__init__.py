"""The report: one HTML file that opens offline, or its numbers as JSON."""
