"""Measures memory in a process of its own, because a process's peak never comes down."""

import os
import subprocess
import sys

_SCRIPT = """
import django, resource, sys
django.setup()
from pathlib import Path
from django.utils.module_loading import import_string

function = import_string(sys.argv[1])
def peak():
    # Linux's ru_maxrss starts at the peak of the process that started this one.
    if sys.platform == "linux":
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) >> 10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 20
before = peak()
for name in sys.argv[2:]:
    try:
        answer = function(Path(name).read_bytes()) and "accepted"
    except Exception as error:
        answer = error
    print(peak() - before, answer)
"""


def megabytes_and_answers(function, *paths):
    """Calls the function with each file's bytes. A figure is the peak so far, so put small needs first."""
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "tests.settings"}
    command = [sys.executable, "-c", _SCRIPT, function, *paths]
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [(int(size), answer) for size, answer in (line.split(" ", 1) for line in output.splitlines())]
