import pytest

from casemate_games.microrts import engine, java


@pytest.fixture(scope="session")
def bot_class_path(require):
    """Fetches the engine and compiles the bot, or finds them in the cache."""
    for program in ("javac", "protoc", "grpc_java_plugin"):
        require(program)
    return java.bot(engine.fetch())
