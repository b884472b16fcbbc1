"""The dashboard: page scripts, and the analysis, figures and report that they share."""
