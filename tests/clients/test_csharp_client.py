import re

import pytest
import toolchains
from scenarios import each_scenario, play


@pytest.fixture(scope="module")
def built(require):
    return toolchains.csharp(require("dotnet"))


@pytest.fixture(scope="module", params=["pool", "engine", "mono"])
def played(request, require, built, servers, tmp_path_factory):
    if request.param != "mono":
        driver = built / "Driver/release_net8.0/Driver.dll"
        return play([require("dotnet"), driver, request.param], servers, transport="http")
    # Mono keeps the authorities that it trusts in the user's settings.
    settings = {"XDG_CONFIG_HOME": str(tmp_path_factory.mktemp("mono"))}
    toolchains.run(require("cert-sync"), "--user", servers.trust["SSL_CERT_FILE"], env=settings)
    driver = built / "Driver/release_netstandard2.1/Driver.dll"
    return play([require("mono"), driver, "engine"], servers, transport="http", env=settings)


@each_scenario
def test_scenario(played, name):
    played.check(name)


def test_the_example_learns_the_wargus_lesson(require, built, host):
    output = toolchains.run(require("dotnet"), built / "Example/release/Example.dll", host().url)
    assert output.splitlines()[-1] == "learned: heavy_army"


def test_everything_in_the_unity_package_has_a_meta_file_with_its_own_guid():
    # Unity cannot write them into a package that came by git URL, and ignores what has none.
    paths = set((toolchains.CLIENTS / "csharp/Casemate").rglob("*"))
    metas = {path for path in paths if path.suffix == ".meta"}
    assert {path.with_suffix("") for path in metas} == paths - metas
    assert len({re.search(r"^guid: ([0-9a-f]{32})$", path.read_text(), re.M)[1] for path in metas}) == len(
        metas
    )
