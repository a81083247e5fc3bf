"""Native loops over raw memory. This package knows nothing of tensors, and alone uses Numba.

A kernel is compiled once for its dtypes, never for a shape or a model: sizes and addresses are
its arguments. Each family's module holds the kernel, and a function that describes its calls.

    calls, table, threads, entry    how calls are described, laid out, shared out and entered
    lanes, functions, machine       vector arithmetic, exp and log, and the host's facilities
    cache, jit                      from Python source to machine code, by way of the disk
    matmul, sparse, products        a product by tiles, without its zeros, and how it is cut up
    the rest                        the other families: elementwise, reduce, convolution, ...
"""
