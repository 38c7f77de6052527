"""How every benchmark prints: Markdown tables, 95% intervals and progress."""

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


def progress(items, label):
    console = Console(stderr=True)
    return track(items, label, console=console, transient=True, disable=not console.is_terminal)
