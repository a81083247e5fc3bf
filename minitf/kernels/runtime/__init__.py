"""How a kernel is written (lanes), compiled (jit, cache), and run (table, threads, entry)."""
