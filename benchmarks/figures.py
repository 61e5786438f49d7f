"""A measured figure, and ways to measure one."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """tokviz against a baseline from the same run. `target` is the highest ratio that is good enough."""

    work: str
    baseline_name: str
    measured: float
    baseline: float
    target: float
    unit: str = "s"

    @property
    def row(self) -> str:
        ratio = self.measured / self.baseline
        values = " / ".join(
            f"{value:,.0f}" if value >= 1000 else f"{value:.3g}" for value in (self.measured, self.baseline)
        )
        verdict = "" if ratio <= self.target else " **missed**"
        cells = self.work, self.baseline_name, f"{values} {self.unit}", f"{ratio:.3g}{verdict}"
        return f"| {' | '.join(cells)} | {self.target:.3g} |"


HEADER = "| Work | Baseline | tokviz / baseline | Ratio | Target |\n|---|---|---|---|---|"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(*works: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each work's median time. They take turns, so a busy moment falls on all of them."""
    times = [[seconds(work) for work in works] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]
