"""The Casemate server. `embed` runs it inside a Python game, with no socket."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from casemate import Planner


def embed(
    case_base: str | os.PathLike[str] | dict[str, Any],
    data: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    *,
    learner: object = None,
    estimator: object = None,
    policy: object = None,
    reviser: object = None,
) -> "Planner":
    """The client that `casemate.connect` gives, over a planner in this process. Close it when done.

    Args:
        case_base: A case base file, or its content as a dict.
        data: The folder that keeps what is learned. None: it is kept in memory only.
        seed: In place of the file's.
        learner, estimator, policy, reviser: Plug-in objects, in place of those that the file names.
    """
    # Imported here, so that the command's help need not wait for NumPy.
    from casemate import Planner, values
    from casemate_server import heap
    from casemate_server.formats import files
    from casemate_server.service.service import Service
    from casemate_server.storage import open_store

    definition = files.load(values.plain(case_base) if isinstance(case_base, dict) else Path(case_base))
    if seed is not None:
        definition = definition.with_learning(seed=seed)
    plugins = {"learner": learner, "estimator": estimator, "policy": policy, "reviser": reviser}
    service = Service(open_store(None if data is None else os.fspath(data)))
    try:
        service.adopt(definition, plugins={kind: it for kind, it in plugins.items() if it is not None})
    except BaseException:
        service.close()
        raise
    del definition
    heap.release()
    return Planner(service)
