"""Each version's label shares and threshold, and the random samples that they follow."""
