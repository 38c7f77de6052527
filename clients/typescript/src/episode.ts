import { create } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { Decision, type Power } from "./decision.js";
import { type EndEpisodeResponse, EndEpisodeResponseSchema } from "./gen/casemate/v1/planner_pb.js";
import { isAway } from "./queue.js";
import type { Deep, Session, Situation } from "./session.js";
import { Tree, type TreeOptions } from "./tree.js";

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
  deep?: Deep;
}

export interface EndOptions {
  /** Such as 1 for a win. */
  finalReward?: number;
  /** The match was cut short. */
  truncated?: boolean;
}

/** One match. */
export class Episode {
  constructor(private readonly session: Session) {}

  get id(): string {
    return this.session.id;
  }

  /** Asks which plan to use for a goal. */
  retrieve(goal: string, situation: Situation = {}, options: RetrieveOptions = {}): Promise<Decision> {
    const { session } = this;
    return session.track(async () => {
      const { fallback, deep = {}, ...fields } = options;
      try {
        const request = { ...fields, ...session.request(goal, situation, deep) };
        const decision = new Decision(session.queue, await session.ask("retrieveCase", request, deep));
        session.started ||= !session.options.frozen;
        if (session.ended) await decision.cancelled();
        return decision;
      } catch (error) {
        if (!isAway(error)) throw error;
        if (!session.options.frozen) session.unanswered++;
        if (fallback === undefined) throw error;
        return new Decision(session.queue, fallback);
      }
    });
  }

  /** Hands a goal to the server, which runs its plans. Nothing is sent until the first advance. */
  pursue(goal: string, options: TreeOptions = {}): Tree {
    return new Tree(this.session, goal, options);
  }

  /** Ends the match. Null if the server was away. A plan that arrives after this is cancelled. */
  async end(options: EndOptions = {}): Promise<EndEpisodeResponse | null> {
    const { session } = this;
    const nothing = create(EndEpisodeResponseSchema);
    if (session.ended) return nothing;
    session.ended = true;
    if (session.asking.size > 0) await Promise.allSettled(session.asking);
    if (!session.started && !session.unanswered) return nothing;
    try {
      const how = session.unanswered ? { truncated: true } : options;
      return await session.queue.call("endEpisode", { ...how, ...session.ids() });
    } catch (error) {
      const { code } = ConnectError.from(error);
      if (isAway(error)) return null;
      if (code === Code.NotFound && session.unanswered) return nothing;
      // A refused call changed nothing, so the match can still be ended.
      session.ended = false;
      throw error;
    }
  }
}
