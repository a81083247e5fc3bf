"""Tests of the engine as a whole: random programs, guarded memory, and faults.

reference   float64 values with error bounds and derivatives, on NumPy alone
catalogue   the instructions that a random program is made of
programs    a seed gives a program, each step of which is checked against the reference
statements  random Python if, while and for, converted
modes       the same program through tf.function and Session
guards      a test mode that runs every table again between guard bytes or guard pages
fuzz        the command that runs many programs
peer        the same programs on real TensorFlow, for that command
readers     the command that feeds damaged files to every reader
"""
