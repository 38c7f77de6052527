"""The least that a durable gRPC service can do: one synced SQLite append per call."""

import json
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc

from casemate.v1 import planner_pb2, planner_pb2_grpc


class Floor(planner_pb2_grpc.PlannerServiceServicer):
    def __init__(self, path):
        self.database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        for statement in ("journal_mode = WAL", "synchronous = FULL", "fullfsync = ON"):
            self.database.execute(f"PRAGMA {statement}")
        self.database.execute("CREATE TABLE journal (position INTEGER PRIMARY KEY, content BLOB)")

    def RetrieveCase(self, request, context):
        self.database.execute("INSERT INTO journal (content) VALUES (?)", (request.SerializeToString(),))
        return planner_pb2.RetrieveCaseResponse()


if __name__ == "__main__":
    server = grpc.server(ThreadPoolExecutor(4))
    planner_pb2_grpc.add_PlannerServiceServicer_to_server(Floor(sys.argv[1]), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(json.dumps({"address": f"127.0.0.1:{port}"}), flush=True)
    server.wait_for_termination()
