"""AutoGraph: Python's control flow, rewritten as calls that a trace can see.

A trace sees only ops. To `if x > 0:` it is blind, since Python asks the tensor for a bool and goes
one way. So before a function is traced, its blocks become functions and its statements calls:

    if x < 0:                   def if_body_1():
        x = -x                      nonlocal x
                                    x = -x
                                ag__.if_(x < 0, if_body_1, None, ['x'])

The call can look at its condition, and then either be Python's `if` or build a branch of the graph.
This package only rewrites. What the calls do is in ops/autograph.py.

source       from a function to its syntax tree, and from a rewritten tree back to a function
jumps        break, continue and return become flags, since they cannot leave a function
names        which names a block sets, and which of them are read afterwards
rewriting    blocks become functions, and statements and operators become calls
"""
