"""`tokviz serve`, whose Train tab stops just before it saves and again while it does.

At each gate it makes the file GATE.reached in the folder $GATES, and waits for GATE.open.
"""

import os
import sys
from pathlib import Path

from tests.servers import wait_until

COMMAND = (sys.executable, "-m", "tests.web.jobs.gated_saving", "serve")


def gated(gate, function):
    def waiting(*arguments):
        Path(os.environ["GATES"], f"{gate}.reached").touch()
        wait_until(Path(os.environ["GATES"], f"{gate}.open").exists)
        return function(*arguments)

    return waiting


def announcing_its_end(function):
    def announcing(*arguments):
        try:
            return function(*arguments)
        finally:
            Path(os.environ["GATES"], "ended").touch()

    return announcing


def build(settings):
    from tokviz.features.train import folder
    from tokviz.web.tabs import train

    train._zipped = gated("packing", train._zipped)
    folder.write_folder = gated("writing", folder.write_folder)
    train.run_training = announcing_its_end(train.run_training)
    return build_page(settings)


if __name__ == "__main__":
    from tokviz.cli.main import main
    from tokviz.web import app

    build_page, app.build = app.build, build
    main()
