import { create, type JsonObject } from "@bufbuild/protobuf";
import type { Choice } from "./choices.js";
import {
  type ReportOutcomeResponse,
  ReportOutcomeResponseSchema,
  type RetrieveCaseResponse,
} from "./gen/casemate/v1/planner_pb.js";
import { isAway } from "./queue.js";
import type { Session } from "./session.js";

/** The strength of both sides, in any unit. */
export interface Power {
  own: number;
  enemy: number;
}

export interface Rewards {
  /** R: how the whole game moved. */
  globalReward?: number;
  /** r: how well this plan did its job. */
  caseReward?: number;
  /** Instead of `globalReward`. */
  power?: Power;
  /** What the opponent did meanwhile. */
  opponentAction?: string;
}

/** The server's answer, or null if it was away: a lost report must not stop a game. */
export type Receipt = Promise<ReportOutcomeResponse | null>;

/** A plan to run. Report once how it went. */
export class Decision {
  readonly planId: string;
  /** Empty unless the retrieval had options. */
  readonly optionId: string;
  /** With which this choice was made, if that is known. */
  readonly probability: number | undefined;
  readonly steps: JsonObject[];
  /** The whole answer, with the case and its similarity. Undefined for a fallback. */
  readonly response: RetrieveCaseResponse | undefined;
  private id: string;

  constructor(
    private readonly session: Session,
    choice: RetrieveCaseResponse | Choice,
  ) {
    this.response = "planId" in choice ? undefined : choice;
    this.planId = "planId" in choice ? choice.planId : (choice.plan?.id ?? "");
    this.optionId = choice.optionId;
    this.probability = this.response?.probability;
    this.steps = this.response?.plan?.steps ?? [];
    this.id = this.response?.decisionId ?? "";
  }

  /** True if the server was away, and this is the plan that the game named. */
  get isFallback(): boolean {
    return this.response === undefined;
  }

  succeeded(rewards: Rewards = {}): Receipt {
    return this.report("OUTCOME_SUCCEEDED", rewards);
  }

  failed(rewards: Rewards = {}): Receipt {
    return this.report("OUTCOME_FAILED", rewards);
  }

  /** It ran and was set aside. */
  interrupted(rewards: Rewards = {}): Receipt {
    return this.report("OUTCOME_INTERRUPTED", rewards);
  }

  /** It never ran. Later reports are dropped. */
  cancelled(): Receipt {
    const receipt = this.report("OUTCOME_CANCELLED", {});
    this.id = "";
    return receipt;
  }

  private async report(outcome: string, rewards: Rewards): Receipt {
    if (!this.id) return create(ReportOutcomeResponseSchema);
    try {
      return await this.session.queue.call("reportOutcome", { ...rewards, decisionId: this.id, outcome });
    } catch (error) {
      if (!isAway(error)) throw error;
      this.session.unanswered++;
      return null;
    }
  }
}
