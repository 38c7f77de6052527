import { createGrpcTransport } from "@connectrpc/connect-node";
import { Planner, type PlannerOptions } from "./planner.js";

/** A planner behind the server's `--port`, for Node. */
export function connectGrpc(url = "http://127.0.0.1:50051", options: PlannerOptions = {}): Planner {
  return new Planner(createGrpcTransport({ baseUrl: url }), options);
}
