import { createConnectTransport } from "@connectrpc/connect-web";
import { Planner, type PlannerOptions } from "./planner.js";

export { Code, ConnectError } from "@connectrpc/connect";
export type { Fallback, Offer, Opponent, Option } from "./choices.js";
export type * from "./decision.js";
export type * from "./episode.js";
export { Outcome } from "./gen/casemate/v1/planner_pb.js";
export * from "./planner.js";
export { isAway } from "./queue.js";
export type { Deep, EpisodeOptions, Feature, Situation } from "./session.js";
export type * from "./tree.js";

/** Browsers allow a page 64 KiB of such requests at a time. */
const KEEPALIVE_BYTES = 16 * 1024;

/** Lets a small request, such as a match's end, go on when the player closes the page. */
const outliveThePage: typeof fetch = (input, init) =>
  fetch(input, { ...init, keepalive: init?.body instanceof Uint8Array && init.body.length < KEEPALIVE_BYTES });

/** A planner behind the server's `--http-port`, for browsers and Node. */
export function connect(url = "http://127.0.0.1:8050", options: PlannerOptions = {}): Planner {
  return new Planner(createConnectTransport({ baseUrl: new URL(url).href, fetch: outliveThePage }), options);
}
