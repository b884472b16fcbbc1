"""What a cell or a column's name says."""
