"""Random numbers, which are TensorFlow's own for the same seeds."""
