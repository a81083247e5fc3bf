"""Mathematics beyond arithmetic: special functions, statistics, running sums, complex numbers."""
