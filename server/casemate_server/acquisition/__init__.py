"""Plans from demonstrations, after Darmok (Ontañón and others, 2009). docs/demonstrations.md is the manual.

Each match goes through `goal_matrix`, `dependencies`, `composition` and `parameters`, and `library` merges
what comes out. No stage looks at another match, so the time grows in step with the traces.
"""

from collections.abc import Callable, Sequence
from typing import Any

from casemate_server.acquisition import goal_matrix
from casemate_server.acquisition.composition import Composer
from casemate_server.acquisition.domain import Domain
from casemate_server.acquisition.library import Learned, Library
from casemate_server.acquisition.lines import Trace
from casemate_server.acquisition.timeline import Timeline
from casemate_server.acquisition.traces import matches


def learn(
    domain: Domain, traces: Sequence[Trace], goal: str = "", progress: Callable[[float], Any] = float
) -> Learned:
    """The domain, with the plans and cases that the traces show.

    `goal` is that of a whole match. `progress` is told how many traces are done.
    """
    whole_match = domain.whole_match(goal)
    library = Library(domain)
    for done, trace in enumerate(traces):
        for match in matches(trace, domain):
            if library.admit(match):
                pursuits = goal_matrix.pursuits(domain, Timeline(match), whole_match)
                composer = Composer(domain, pursuits)
                library.add(match, [(each, composer.compose(each)) for each in pursuits])
            progress(done + match.share_read)
    return library.learned()
