"""`casemate learn`"""

from pathlib import Path
from typing import Annotated

import typer

from casemate.errors import InvalidArgument
from casemate_server.cli.options import Encoding, Force
from casemate_server.cli.printing import counted

TRACE_SUFFIXES = (".jsonl", ".ndjson")


def command(
    paths: Annotated[
        list[Path], typer.Argument(metavar="TRACES", help="JSON Lines files, or folders of them.")
    ],
    domain: Annotated[
        Path | None,
        typer.Option(
            "--domain",
            "-d",
            metavar="FILE",
            help="The features, goals and actions: a case base file, which need not have plans. "
            "Without one, features are inferred and goals come from the annotations.",
        ),
    ] = None,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="The case base to write. It may be the domain, to add to it.",
        ),
    ] = Path("learned.yaml"),
    goal: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            show_default=False,
            help="A goal without `success` that each whole match is a plan for. By default Win.",
        ),
    ] = "",
    encoding: Encoding = "",
    force: Force = False,
) -> None:
    """Learn plans from recorded play, and write them as a case base."""
    from casemate_server import acquisition, heap, progress
    from casemate_server.acquisition.domain import Domain, inferred
    from casemate_server.acquisition.lines import Trace
    from casemate_server.formats import comments, files, writing

    found = [file for path in paths for file in _expanded(path)]
    writing.refuse_input(output, found, "one of the traces")
    traces = [Trace.file(file, encoding) for file in found]
    text = files.read_text(domain) if domain else ""
    with heap.uncollected(), progress.step("Learning", len(traces)) as advance:
        if domain:
            known = files.parse(domain, text, lambda document: Domain(document, output.stem))
        else:
            known = inferred(traces, output.stem)
        learned = acquisition.learn(known, traces, goal, advance)

    adding = bool(domain and output.exists() and output.samefile(domain))
    if learned.matches or not adding:
        kept = comments.found_in(text)
        # A large file is written as JSON, unless that would destroy the only copy of the comments.
        writing.write(output, learned.document, force, kept, always_yaml=adding and bool(kept))
    for note in learned.notes:
        typer.echo(f"Note: {note}", err=True)
    repeats = f", and skipped {learned.repeats:,} seen before" if learned.repeats else ""
    typer.echo(
        f"Learned {counted(learned.new_plans, 'plan')} and {counted(learned.new_cases, 'case')} "
        f"from {counted(learned.matches, 'match')}{repeats}. Serve them with: casemate serve {output}"
    )


def _expanded(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    inside = sorted(file for file in path.rglob("*") if file.suffix.lower() in TRACE_SUFFIXES)
    # macOS leaves a binary "._" twin beside each file on other systems' disks.
    if visible := [file for file in inside if not file.name.startswith(".") and file.is_file()]:
        return visible
    raise InvalidArgument(f"{path} holds no {' or '.join(TRACE_SUFFIXES)} files")
