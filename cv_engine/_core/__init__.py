"""What the other packages share: errors, argument checks, periods, moments, subsets and threads."""
