import { create } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { chooseLocally, type Fallback, type Offer } from "./choices.js";
import { Decision, type Power } from "./decision.js";
import { type EndEpisodeResponse, EndEpisodeResponseSchema } from "./gen/casemate/v1/planner_pb.js";
import { isAway } from "./queue.js";
import type { Deep, Session, Situation } from "./session.js";
import { Tree, type TreeOptions } from "./tree.js";

interface QuestionOptions extends Offer {
  /** A squad or unit with its own line of decisions. */
  agentId?: string;
  power?: Power;
}

export interface RetrieveOptions extends QuestionOptions {
  /** What the game's own AI would do: a plan's id or, with options, an option's. */
  baseline?: string;
  /** What to play if the server is away. Left out: the baseline or, with none, an error. */
  fallback?: Fallback;
  /** Adds `explanation` to the response. */
  explain?: boolean;
  deep?: Deep;
}

export interface ObserveOptions extends QuestionOptions {
  /** With which the game made its choice, if that is known. */
  probability?: number;
}

interface Observation {
  observed?: { choice: string; probability?: number };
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
    return this.decide(goal, situation, options);
  }

  /** Records a choice that the game made itself: a plan's id or, with options, an option's. */
  observe(goal: string, situation: Situation, choice: string, options: ObserveOptions = {}): Promise<Decision> {
    const { probability, ...rest } = options;
    return this.decide(goal, situation, { ...rest, observed: { choice, probability } });
  }

  private decide(goal: string, situation: Situation, options: RetrieveOptions & Observation): Promise<Decision> {
    const { session } = this;
    return session.track(async () => {
      const { fallback, deep = {}, ...fields } = options;
      const request = session.request(goal, situation, deep, fields);
      try {
        const decision = new Decision(session, await session.ask("retrieveCase", request, deep));
        session.started ||= !session.options.frozen;
        if (session.ended && !request.observed) await decision.cancelled();
        return decision;
      } catch (error) {
        if (!isAway(error)) throw error;
        if (!session.options.frozen) session.unanswered++;
        const choice = chooseLocally(request, fallback);
        if (!choice) throw error;
        return new Decision(session, choice);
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
