"""Whether the best of many variants was only the luckiest."""
