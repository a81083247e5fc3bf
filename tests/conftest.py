import os
import signal

import hypothesis

os.environ["MINITF_OFFLINE"] = "1"  # no test may reach a real download address
os.environ["MPLBACKEND"] = "Agg"

# A shell starts background jobs deaf to Ctrl-C, and the tests that press it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

# No deadline, since an example may compile a kernel; derandomised, so that every run is the same.
hypothesis.settings.register_profile("minitf", deadline=None, derandomize=True, database=None)
hypothesis.settings.load_profile("minitf")
