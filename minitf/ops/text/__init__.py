"""Strings, and the files that are decoded from them."""
