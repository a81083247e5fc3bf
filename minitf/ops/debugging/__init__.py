"""Assertions and printing, as ops."""
