"""Compiles the Java client and the bot into the cache. Each part is compiled again only when it changes."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from casemate_games.microrts.cache import MicroRTSError, cached, run
from casemate_games.microrts.engine import Engine

# A wheel carries the sources beside this file; a checkout has them where they are written.
_HERE = Path(__file__).parent
_ROOT = _HERE / "sources" if (_HERE / "sources").is_dir() else _HERE.parents[3]
SOURCES = _ROOT / "clients" / "microrts"
_PROTOS = _ROOT / "protos"

_SYSTEM_JARS = Path("/usr/share/java")
_LIBRARIES = [
    *(f"grpc-{part}" for part in ("api", "context", "core", "netty", "protobuf", "protobuf-lite", "stub")),
    *(
        f"netty-{part}"
        for part in ("buffer", "common", "tcnative", "handler", "handler-proxy", "resolver", "transport")
    ),
    *(f"netty-codec{part}" for part in ("", "-http", "-http2", "-socks")),
    *("protobuf", "guava", "gson", "perfmark-api", "geronimo-annotation-1.3-spec"),
]
_ADVICE = (
    "On Debian or Ubuntu: apt-get install default-jdk-headless libgrpc-java libprotobuf-java libprotobuf-dev "
    "protobuf-compiler protobuf-compiler-grpc-java-plugin libnetty-java libperfmark-java libguava-java "
    "libgoogle-gson-java libgeronimo-annotation-1.3-spec-java libnetty-tcnative-java\n"
    f"Elsewhere: install JDK 17 or later, run `mvn package` in {SOURCES}, "
    "and set CASEMATE_JAVA_CLIENT to its target/lib folder."
)


def program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise MicroRTSError(f"{name} is not installed.\n{_ADVICE}")
    return path


def joined(class_path: Iterable[Path]) -> str:
    return os.pathsep.join(map(str, class_path))


def client() -> list[Path]:
    """The class path of the Java client and its libraries."""
    if folder := os.environ.get("CASEMATE_JAVA_CLIENT"):
        jars = sorted(Path(folder).expanduser().absolute().glob("*.jar"))
        if not jars:
            raise MicroRTSError(f"CASEMATE_JAVA_CLIENT names {folder}, which holds no jars.\n{_ADVICE}")
        return jars
    jars = [_SYSTEM_JARS / f"{name}.jar" for name in _LIBRARIES]
    if missing := [jar.name for jar in jars if not jar.exists()]:
        raise MicroRTSError(f"The Java gRPC libraries are not installed: {missing[0]} is missing.\n{_ADVICE}")
    return compiled(SOURCES / "client", [_messages(jars), _openssl(), *jars])


def bot(engine: Engine) -> list[Path]:
    """The class path of the bot. The engine comes last: it bundles Google classes of its own."""
    return compiled(SOURCES / "bot", [*client(), *engine.jars])


def compiled(sources: Path, class_path: Sequence[Path]) -> list[Path]:
    """Compiles a folder of sources against a class path, and returns that path with the classes added."""
    files = sorted(sources.rglob("*.java"))
    name = f"{sources.name}-{_fingerprint(files, class_path)}"
    return [cached(name, lambda folder: _javac(files, class_path, folder)), *class_path]


def _messages(jars: Sequence[Path]) -> Path:
    protos = sorted(_PROTOS.rglob("*.proto"))

    def generate(folder: Path) -> None:
        run(
            program("protoc"),
            f"--plugin=protoc-gen-grpc-java={program('grpc_java_plugin')}",
            *(f"--proto_path={_PROTOS}", f"--java_out={folder}", f"--grpc-java_out={folder}"),
            *protos,
            failure=f"protoc failed.\n{_ADVICE}",
        )
        files = sorted(folder.rglob("*.java"))
        _javac(files, jars, folder)
        for file in files:
            file.unlink()

    return cached(f"messages-{_fingerprint(protos, jars)}", generate)


def _openssl() -> Path:
    """Debian's Netty needs OpenSSL for gRPC over TLS, but looks for the binding under another name."""
    bindings = sorted(Path("/usr/lib").glob("*/jni/libnetty-tcnative.so"))[:1]

    def rename(folder: Path) -> None:
        (folder / "META-INF" / "native").mkdir(parents=True)
        for binding in bindings:
            shutil.copyfile(binding, folder / "META-INF" / "native" / "libnetty_tcnative.so")

    return cached(f"openssl-{_fingerprint(bindings, [])}", rename)


def _javac(files: Sequence[Path], class_path: Sequence[Path], folder: Path) -> None:
    run(
        *(program("javac"), "-J-XX:TieredStopAtLevel=1", "--release", "17", "-encoding", "UTF-8"),
        *("-proc:none", "-cp", joined(class_path), "-d", str(folder)),
        *files,
        failure="Could not compile the Java sources, which need JDK 17 or later.",
    )


def _fingerprint(files: Sequence[Path], class_path: Sequence[Path]) -> str:
    # Resolved, since a system jar is a link to a file that has its version in its name.
    digest = hashlib.sha256(os.fsencode(joined(path.resolve() for path in class_path)))
    for file in files:
        digest.update(file.read_bytes())
    return digest.hexdigest()[:12]
