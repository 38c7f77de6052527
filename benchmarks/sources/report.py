"""What the scripts here share: Markdown tables, intervals, progress, and the bundled case bases."""

import numpy as np
from rich.console import Console
from rich.progress import track
from scipy import stats

from casemate_server.casebase import files
from casemate_server.cli.play.session import with_preset


def bundled(name, preset, **learning):
    definition = files.load(files.bundled(name))
    document = with_preset(definition.document() | {"cases": definition.cases}, preset)
    document["learning"] |= learning
    return document


def progress(items, label):
    console = Console(stderr=True)
    return track(items, label, console=console, transient=True, disable=not console.is_terminal)


def heading(title, *columns):
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def interval(samples, style=",.0f"):
    """The mean of independent runs, with its 95% interval."""
    spread = stats.sem(samples) * stats.t.ppf(0.975, len(samples) - 1)
    return f"{np.mean(samples):{style}} ± {spread:{style.lstrip('+')}}"
