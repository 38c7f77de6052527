import hashlib
import io
import tarfile

import pytest

from casemate_games.microrts import engine, java
from casemate_games.microrts.cache import MicroRTSError, cached


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CASEMATE_CACHE", str(tmp_path / "Zoë's cache"))
    folder = tmp_path / "Zoë's cache" / "microrts"
    folder.mkdir(parents=True)
    return folder


def test_an_archive_with_another_hash_is_not_unpacked(cache):
    (cache / engine.ARCHIVE).write_bytes(b"half a download")
    with pytest.raises(MicroRTSError, match=f"not {engine.SHA256}. Delete it"):
        engine.fetch()
    assert not [path for path in cache.iterdir() if path.is_dir()]


def test_an_archive_put_in_the_cache_is_used_offline(cache, monkeypatch):
    with tarfile.open(cache / engine.ARCHIVE, "w:gz") as tar:
        for name in ("setup.py", "gym_microrts/microrts/maps/4x4/tiny.xml"):
            tar.addfile(tarfile.TarInfo(f"gym-microrts-0.6.0/{name}"), io.BytesIO())
    monkeypatch.setattr(engine, "SHA256", hashlib.sha256((cache / engine.ARCHIVE).read_bytes()).hexdigest())
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    fetched = engine.fetch()
    assert list(fetched.maps()) == ["tiny"]
    assert not list(fetched.folder.rglob("setup.py"))


def test_a_failed_download_says_how_to_play_offline(cache, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(MicroRTSError, match=f"To play offline, put {engine.ARCHIVE} in"):
        engine.fetch()


def test_an_interrupted_build_leaves_nothing_behind():
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("part", interrupted)
    folder = cached("part", lambda folder: (folder / "whole").touch())
    assert [path.name for path in folder.iterdir()] == ["whole"]
    assert cached("part", interrupted) == folder


def test_missing_java_tools_are_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MicroRTSError, match=r"(?s)not installed.*apt-get install.*mvn package"):
        java.client()
    monkeypatch.setenv("CASEMATE_JAVA_CLIENT", str(tmp_path))
    with pytest.raises(MicroRTSError, match="holds no jars"):
        java.client()
