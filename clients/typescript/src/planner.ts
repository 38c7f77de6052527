import { type Client, createClient, type Transport } from "@connectrpc/connect";
import { Episode } from "./episode.js";
import { ManagementService, type Profile } from "./gen/casemate/v1/management_pb.js";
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
  private readonly management: Client<typeof ManagementService>;
  private readonly queue: Queue;

  constructor(transport: Transport, { caseBase = "", token, timeoutMs = 2000 }: PlannerOptions = {}) {
    const always = new Headers();
    if (caseBase) always.set("casemate-case-base", encodeURIComponent(caseBase));
    if (token) always.set("authorization", `Bearer ${token.trim()}`);
    const configured: Transport = {
      stream: transport.stream.bind(transport),
      unary(method, signal, timeout, given, message, values) {
        const headers = new Headers([...always, ...new Headers(given)]);
        return transport.unary(method, signal, timeout ?? timeoutMs, headers, { caseBase, ...message }, values);
      },
    };
    this.rpc = createClient(PlannerService, configured);
    this.management = createClient(ManagementService, configured);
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

  /** All that has been learned about one player, as text to keep. */
  async exportProfile(profile: string): Promise<string> {
    const { data } = await this.queue.callAlone((timeoutMs) => this.management.exportProfile({ profile }, { timeoutMs }));
    return data;
  }

  /** Carries an exported player here, in place of what is known of them, and under `profile` if it is given. */
  async importProfile(data: string, profile = ""): Promise<Profile> {
    const send = (timeoutMs: number) => this.management.importProfile({ data, profile }, { timeoutMs });
    return (await this.queue.callAlone(send)).profile!;
  }
}
