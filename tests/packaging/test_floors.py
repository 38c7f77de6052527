import re
import tomllib
from importlib import resources
from pathlib import Path


def test_the_runtime_floors_are_those_of_the_generated_code():
    client = Path(__file__).parents[2] / "clients/python/pyproject.toml"
    project = tomllib.loads(client.read_text("utf-8"))["project"]
    generated = resources.files("casemate.v1")
    protobuf = re.search(
        r"PUBLIC,\s+(\d+),\s+(\d+),\s+(\d+)", (generated / "planner_pb2.py").read_text("utf-8")
    )
    grpcio = re.search(r"GENERATED_VERSION = '(\S+)'", (generated / "planner_pb2_grpc.py").read_text("utf-8"))
    assert {"protobuf>=" + ".".join(protobuf.groups()), f"grpcio>={grpcio[1]}"} <= set(
        project["dependencies"]
    )
