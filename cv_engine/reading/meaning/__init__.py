"""From a grid of cells to series of returns."""
