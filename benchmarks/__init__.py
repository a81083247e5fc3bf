"""minitf timed beside TensorFlow, PyTorch, JAX and NumPy: `python -m benchmarks --help`.

A suite lists trials. A worker runs one library's trials of one suite in a process of its own, so
that no thread pool disturbs another. The report pairs each of minitf's times with the fastest
rival's, after checking that the two computed the same numbers.
"""
