"""One syntax for each language. Beside each is a template with the classes that a game calls."""

from casemate_server.compiling.syntaxes.base import Syntax
from casemate_server.compiling.syntaxes.cpp import Cpp
from casemate_server.compiling.syntaxes.csharp import CSharp
from casemate_server.compiling.syntaxes.gdscript import GDScript
from casemate_server.compiling.syntaxes.python import Python
from casemate_server.compiling.syntaxes.typescript import TypeScript

SYNTAXES: dict[str, type[Syntax]] = {
    each.language: each for each in (CSharp, GDScript, Cpp, TypeScript, Python)
}
