"""Summaries for TensorBoard: their encoding, and the ops that make and write them."""
