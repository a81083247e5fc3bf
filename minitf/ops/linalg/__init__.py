"""Contractions, decompositions and the parts of matrices."""
