"""What the pages and the report show. Each function here takes a study and gives one `Panel`."""
