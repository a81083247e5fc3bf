"""Native loops over raw memory. This package knows nothing of tensors, and alone uses Numba.

A kernel is compiled once for its dtypes, never for a shape or a model: sizes and addresses are
its arguments. Each family's module holds the kernel, and a function that describes its calls.

    elementwise, functions    any formula in a loop that broadcasts; exp, log and their kin
    trigonometry              sin, sinh, their kin and their inverses
    reduce, softmax           sums and extremes along axes
    cumulative, sorting       running sums; the order of a row's values
    copy, index               slices and transposes; gather and scatter
    matmul, products          a matrix product by tiles, and how it is cut up among threads
    windows                   where the values under a sliding window lie
    convolution, depthwise    filters over all channels, or over each alone; and their gradients
    pooling                   the maximum or the mean of each window
    resampling                resizing and warping images
    random, gates             Philox's numbers; the arithmetic of recurrent cells
    strings                   reading and making Python's bytes
    hashing, uneven           hashes and hash tables; ragged rows and sparse coordinates
    jumps, lists              branches and loops in a table; the elements of a TensorArray
    runtime/                  what every family stands on: vectors (lanes), calls, their table,
                              threads, the entry from Python, and the compiler with its disk cache
    tuned/                    faster ways for special cases, each of which can be switched off

Begin with elementwise.py, then read reduce.py and matmul.py.
"""
