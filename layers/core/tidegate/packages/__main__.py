"""Like `python -m MODULE`, in a process that is first given its worker bundle's packages."""

import runpy
import sys

from tidegate.packages.startup import prepare_worker

if __name__ == "__main__":
    prepare_worker()
    runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
