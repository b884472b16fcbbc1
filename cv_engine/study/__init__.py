"""Data together with settings, and the results that the pages and the report share."""
