"""Python runs this as it starts any command of a test's site.

A short command would spend a quarter of its time looking for garbage among the modules that it has loaded.
"""

import atexit
import gc

gc.set_threshold(50_000)
atexit.register(gc.freeze)
