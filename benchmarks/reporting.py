"""How every benchmark prints: Markdown tables, standard errors, 95% intervals and progress."""

from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.progress import track


def heading(*columns, title=""):
    print(f"\n{title}\n" if title else "")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def margin(samples):
    """Half of the 95% interval of the mean over independent runs, which are the first axis."""
    from scipy import stats

    if len(samples) < 2:
        return np.full(np.shape(samples)[1:], np.nan)
    return stats.sem(samples) * stats.t.ppf(0.975, len(samples) - 1)


def interval(samples, style=",.0f"):
    return f"{np.mean(samples):{style}} ± {margin(samples):{style.lstrip('+')}}"


class Estimate(NamedTuple):
    value: float
    error: float
    """The standard error."""

    def __format__(self, style):
        return f"{self.value:{style}}" + ("" if np.isnan(self.error) else f" ± {self.error:{style}}")


def mean_of(samples):
    error = np.std(samples, ddof=1) / np.sqrt(len(samples)) if len(samples) > 1 else np.nan
    return Estimate(np.mean(samples), error)


def ratio_of(above, below):
    """Of independent estimates, with its error by the delta method."""
    ratio = above.value / below.value
    return Estimate(ratio, abs(ratio) * np.hypot(above.error / above.value, below.error / below.value))


def geometric_mean(estimates):
    """Its error is that of the estimates themselves, not of which ones were chosen."""
    values, errors = np.array(estimates).T
    mean = np.exp(np.log(values).mean())
    return Estimate(mean, mean * np.linalg.norm(errors / values) / len(values))


def progress(items, label):
    console = Console(stderr=True)
    return track(items, label, console=console, transient=True, disable=not console.is_terminal)
