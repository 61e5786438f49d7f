"""One folder a command, with its computation, its result and its report."""
