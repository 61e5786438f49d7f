"""`python app.py`, logging each host that it looks up or connects to. Only loopback is let through."""

import runpy
import sys

COMMAND = (sys.executable, "-m", "tests.web.watched_app")


def watch(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    print(f"Called host: {host}", file=sys.stderr, flush=True)
    if host != "127.0.0.1":
        raise OSError("The test lets the server call only loopback.")


if __name__ == "__main__":
    sys.addaudithook(watch)
    runpy.run_path("app.py", run_name="__main__")
