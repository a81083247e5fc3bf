"""Rearranging, sorting and grouping the values of tensors."""
