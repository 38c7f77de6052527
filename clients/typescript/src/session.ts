import { Code, ConnectError } from "@connectrpc/connect";
import { type Offer, offersNothing } from "./choices.js";
import type { Queue } from "./queue.js";
import { copyOfRequest } from "./values.js";

type Scalar = string | number | bigint | boolean | null | undefined;
/** A list may be any iterable, such as a Set or a Float32Array. An engine's vector is a position. */
export type Feature = Scalar | Iterable<Feature> | { x: number; y: number } | Situation;
export type Situation = { [feature: string]: Feature };

/** A callback for each deep feature. It runs only if the feature could change the choice. */
export type Deep = Record<string, () => Feature | Promise<Feature>>;

export interface EpisodeOptions {
  /** A player or opponent to adapt to. */
  profile?: string;
  /** Play the best known plans, and learn nothing. */
  frozen?: boolean;
  /** The share of matches to win against this player. Left out: as many as possible. */
  winRate?: number;
  /** A label for one arm of an A/B test. */
  variant?: string;
}

/** What an episode shares with its plan trees. */
export class Session {
  // randomUUID is missing from pages that are not served securely.
  readonly id = crypto.getRandomValues(new BigUint64Array(2)).join("-");
  /** The server holds something of the episode. */
  started = false;
  ended = false;
  /** Calls after which the server's record of the match may differ from what was played. */
  unanswered = 0;
  readonly asking = new Set<Promise<unknown>>();
  private requests = 0;

  constructor(
    readonly queue: Queue,
    readonly options: EpisodeOptions,
  ) {}

  ids() {
    return { episodeId: this.id, requestId: String(++this.requests) };
  }

  /** The fields that a retrieval and an advance share. */
  request<F extends Offer>(goal: string, situation: Situation, deep: Deep, fields: F) {
    const deferred = Object.keys(deep).filter((name) => situation[name] === undefined);
    const request = copyOfRequest({ ...this.options, ...fields, ...this.ids(), goal, situation, deferred });
    return { ...request, noPlans: offersNothing(request) };
  }

  /** Makes a call, and makes it again with the deep features that the server asks for. */
  async ask<M extends "retrieveCase" | "advance">(method: M, request: object, deep: Deep) {
    let computed: Situation | undefined;
    for (;;) {
      const response = await this.queue.call(method, { ...request, computed });
      if (response.needs.length === 0) return response;
      computed ??= {};
      for (const name of response.needs) computed[name] = (await deep[name]?.()) ?? null;
    }
  }

  /** For a call that opens decisions, and that the end must therefore wait for. */
  track<T>(ask: () => Promise<T>): Promise<T> {
    if (this.ended) return Promise.reject(new ConnectError("the episode has ended", Code.FailedPrecondition));
    const answer = ask().finally(() => this.asking.delete(answer));
    this.asking.add(answer);
    return answer;
  }
}
