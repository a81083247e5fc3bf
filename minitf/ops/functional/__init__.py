"""Ops that take a function: scans, vectorised maps, custom gradients and Python in a graph."""
