"""A bundled case base under another preset."""

from casemate_server.cli.play.session import with_preset
from casemate_server.formats import files


def bundled(name, preset, **learning):
    definition = files.load(files.bundled(name))
    document = with_preset(definition.document() | {"cases": definition.cases}, preset)
    document["learning"] |= learning
    return document
