import { create } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { Decision, type Power } from "./decision.js";
import { type EndEpisodeResponse, EndEpisodeResponseSchema } from "./gen/casemate/v1/planner_pb.js";
import { isAway, type Queue } from "./queue.js";

export type Feature = string | number | boolean | null | undefined | Feature[] | Set<string> | Situation;
export type Situation = { [feature: string]: Feature };

export interface EpisodeOptions {
  /** A player or opponent to adapt to. */
  profile?: string;
  /** Play the best known plans, and learn nothing. */
  frozen?: boolean;
}

export interface RetrieveOptions {
  /** The plan to run if the server is away. Left out: that is an error. */
  fallback?: string;
  /** Choose among these only. */
  planIds?: string[];
  /** A squad or unit with its own line of decisions. */
  agentId?: string;
  power?: Power;
  /** Adds `explanation` to the response. */
  explain?: boolean;
}

export interface EndOptions {
  /** Such as 1 for a win. */
  finalReward?: number;
  /** The match was cut short. */
  truncated?: boolean;
}

/** One match. */
export class Episode {
  // randomUUID is missing from pages that are not served securely.
  readonly id = crypto.getRandomValues(new BigUint64Array(2)).join("-");
  private requests = 0;
  private started = false;
  private ended = false;
  /** The server may hold a decision that the game never saw, which must get no credit. */
  private unanswered = false;
  private readonly asking = new Set<Promise<unknown>>();

  constructor(
    private readonly queue: Queue,
    private readonly options: EpisodeOptions,
  ) {}

  /** Asks which plan to use for a goal. */
  retrieve(goal: string, situation: Situation = {}, options: RetrieveOptions = {}): Promise<Decision> {
    return this.track(async () => {
      const { fallback, ...fields } = options;
      try {
        const request = { ...fields, ...this.options, ...this.ids(), goal, situation };
        const decision = new Decision(this.queue, await this.queue.call("retrieveCase", request));
        this.started = true;
        if (this.ended) await decision.cancelled();
        return decision;
      } catch (error) {
        if (!isAway(error)) throw error;
        this.unanswered = true;
        if (fallback === undefined) throw error;
        return new Decision(this.queue, fallback);
      }
    });
  }

  /** Ends the match. Null if the server was away. A plan that arrives after this is cancelled. */
  async end(options: EndOptions = {}): Promise<EndEpisodeResponse | null> {
    const nothing = create(EndEpisodeResponseSchema);
    if (this.ended) return nothing;
    this.ended = true;
    if (this.asking.size > 0) await Promise.allSettled(this.asking);
    if (this.options.frozen || !(this.started || this.unanswered)) return nothing;
    try {
      return await this.queue.call("endEpisode", { ...(this.unanswered ? { truncated: true } : options), ...this.ids() });
    } catch (error) {
      const { code } = ConnectError.from(error);
      if (isAway(error)) return null;
      if (code === Code.NotFound && this.unanswered) return nothing;
      // A refused call changed nothing, so the match can still be ended.
      this.ended = false;
      throw error;
    }
  }

  private ids() {
    return { episodeId: this.id, requestId: String(++this.requests) };
  }

  private track<T>(ask: () => Promise<T>): Promise<T> {
    if (this.ended) return Promise.reject(new ConnectError("the episode has ended", Code.FailedPrecondition));
    const answer = ask().finally(() => this.asking.delete(answer));
    this.asking.add(answer);
    return answer;
  }
}
