"""Fourier transforms, and the spectrograms that are made with them."""
