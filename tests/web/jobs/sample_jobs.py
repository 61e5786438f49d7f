"""Work for the tests of jobs."""

import os
import time
from pathlib import Path

from tokviz.runtime.errors import InputError
from tokviz.runtime.wording import option


def work(order, paths, report):
    if order == "wait":
        report(f"<b>Process</b> {os.getpid()}", 1, 4)
        time.sleep(3600)
    if order.startswith("wait for "):
        report("Waiting for the file", 0, None)
        while not Path(order.removeprefix("wait for ")).exists():
            time.sleep(0.02)
    if order == "ask":
        raise InputError(f"Fill in {option('field')}.")
    if order == "hog":
        return len(bytearray(2_000_000_000))
    if order == "refuse":
        raise InputError(f"{paths[0]} has <b>markup</b>. Fix it.")
    if order.startswith("crash"):
        raise ValueError(order)
    return f"{order} {[path.name for path in paths]}"
