import { type Client, createClient, type Transport } from "@connectrpc/connect";
import { Episode } from "./episode.js";
import { PlannerService } from "./gen/casemate/v1/planner_pb.js";
import { Queue } from "./queue.js";
import { type EpisodeOptions, Session } from "./session.js";

export interface PlannerOptions {
  /** Left out: the server's default case base. */
  caseBase?: string;
  token?: string;
  /** How long one call may take, resends included. Left out: 2,000. */
  timeoutMs?: number;
}

/** One case base on one server. Calls made without an `await` between them travel as one batch. */
export class Planner {
  /** The generated client, with the headers and the deadline set, for methods such as `snapshot`. */
  readonly rpc: Client<typeof PlannerService>;
  private readonly queue: Queue;

  constructor(transport: Transport, { caseBase = "", token, timeoutMs = 2000 }: PlannerOptions = {}) {
    const always = new Headers();
    if (caseBase) always.set("casemate-case-base", encodeURIComponent(caseBase));
    if (token) always.set("authorization", `Bearer ${token.trim()}`);
    this.rpc = createClient(PlannerService, {
      stream: transport.stream.bind(transport),
      unary(method, signal, timeout, given, message, values) {
        const headers = new Headers([...always, ...new Headers(given)]);
        return transport.unary(method, signal, timeout ?? timeoutMs, headers, { caseBase, ...message }, values);
      },
    });
    this.queue = new Queue(this.rpc, caseBase, timeoutMs);
  }

  /** True from a call that found the server away until the next answer. */
  get away(): boolean {
    return this.queue.away;
  }

  /** Starts a match. Nothing is sent until its first call. */
  episode(options: EpisodeOptions = {}): Episode {
    return new Episode(new Session(this.queue, options));
  }
}
