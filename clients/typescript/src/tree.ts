import { Code, ConnectError } from "@connectrpc/connect";
import type { Power } from "./decision.js";
import type { AdvanceResponse, Outcome } from "./gen/casemate/v1/planner_pb.js";
import { isAway } from "./queue.js";
import type { Deep, Session, Situation } from "./session.js";
import { copyOfRequest } from "./values.js";

export interface TreeOptions {
  /** The goal's arguments. */
  args?: Situation;
  /** A squad or unit with its own tree. */
  agentId?: string;
  deep?: Deep;
}

export interface AdvanceOptions {
  /** R: how the whole game moved since the last advance. */
  globalReward?: number;
  /** Instead of `globalReward`. */
  power?: Power;
  /** The game's clock, for timeouts. */
  time?: number;
  /** Lists of things that a step may choose from. */
  objects?: Record<string, Situation[]>;
  /** The goals that this tick expands choose among these only. If it is empty, no plan applies. */
  planIds?: string[];
  /** The plan that the game's own AI would use. */
  baseline?: string;
}

/** A goal that the server pursues. It says which actions to start and stop. */
export class Tree {
  /** True while an advance is under way. Another is refused until then. */
  busy = false;
  private readonly finished: object[] = [];
  private interrupting = false;
  /** A request whose answer never came. It may hold actions to start, so it is sent again. */
  private lost: { finished: object[]; interrupt: boolean } | undefined;
  /** The rewards of ticks that repeated a lost one. The next new tick carries them. */
  private unsentReward = 0;

  constructor(
    private readonly session: Session,
    private readonly goal: string,
    private readonly options: TreeOptions,
  ) {}

  /** Notes how an action went, for the next advance. */
  finish(actionId: string, outcome: Outcome, caseReward?: number, opponentAction?: string): void {
    this.finished.push(copyOfRequest({ actionId, outcome, caseReward, opponentAction }));
  }

  /** Makes the next advance give the goal up. */
  interrupt(): void {
    this.interrupting = true;
  }

  /** One tick. After one that got no answer, this repeats that tick and gives its answer. */
  advance(situation: Situation = {}, options: AdvanceOptions = {}): Promise<AdvanceResponse> {
    return this.session.track(async () => {
      if (this.busy) throw new ConnectError("an advance is under way", Code.FailedPrecondition);
      const { deep = {}, ...fields } = this.options;
      const reward = this.unsentReward + (options.globalReward ?? 0);
      const request = this.lost ?? {
        ...this.session.request(this.goal, situation, deep, { ...fields, ...options }),
        ...(this.unsentReward && !options.power ? { globalReward: reward } : {}),
        finished: [...this.finished],
        interrupt: this.interrupting,
      };
      if (this.lost) this.session.unanswered--;
      this.unsentReward = this.lost ? reward : 0;
      this.lost = undefined;
      this.busy = true;
      try {
        const response = await this.session.ask("advance", request, deep);
        this.session.started = true;
        this.finished.splice(0, request.finished.length);
        if (request.interrupt) this.interrupting = false;
        return response;
      } catch (error) {
        if (isAway(error)) {
          this.lost = request;
          this.session.unanswered++;
        } else if ([Code.NotFound, Code.AlreadyExists].includes(ConnectError.from(error).code)) {
          // The server will never take these reports.
          this.finished.splice(0, request.finished.length);
        }
        throw error;
      } finally {
        this.busy = false;
      }
    });
  }
}
