import type { Situation } from "./session.js";

/** Something to choose that exists only at run time, such as a card in hand or a target. */
export interface Option {
  id: string;
  /** May be left out if the goal has only one plan. */
  plan?: string;
  /** Laid over the situation. */
  features?: Situation;
}

/** What may be chosen. Left out: anything. If a list is empty, no plan applies. */
export interface Offer {
  planIds?: string[];
  options?: Option[];
}

/** Chooses without a server, as the file that `casemate compile` writes does. */
export interface Opponent {
  choose(goal: string, situation: any, planIds?: string[], options?: any[]): string | null | undefined;
  /** One that has this is also given any options, and leaves its choice here. */
  optionId?: string | undefined;
}

/** A plan's or an option's id, an opponent, or a function like its `choose`. */
export type Fallback = string | Opponent | Opponent["choose"];

export interface Choice {
  planId: string;
  optionId: string;
}

interface Question extends Offer {
  goal: string;
  situation: Situation;
  baseline?: string;
  observed?: { choice: string };
}

/** An empty field cannot tell the server that the game's list was empty. */
export function offersNothing({ planIds, options }: Offer): boolean {
  return planIds?.length === 0 || options?.length === 0;
}

/** What to play while the server is away. Undefined if the game has offered nothing. */
export function chooseLocally(question: Question, fallback: Fallback | undefined): Choice | undefined {
  if (offersNothing(question)) return undefined;
  const { goal, situation, planIds, options, baseline } = question;
  const offered = options?.filter(({ plan }) => !planIds || !plan || planIds.includes(plan));
  let choice: string | null | undefined = question.observed?.choice;
  if (typeof fallback === "string") {
    choice = fallback;
  } else if (fallback && options && "optionId" in fallback) {
    const planId = fallback.choose(goal, situation, planIds, options);
    return planId ? { planId, optionId: fallback.optionId ?? "" } : undefined;
  } else if (fallback) {
    const plans = [...new Set(offered?.flatMap(({ plan }) => plan || []))];
    const legal = plans.length > 0 ? plans : planIds;
    choice = "choose" in fallback ? fallback.choose(goal, situation, legal) : fallback(goal, situation, legal);
  } else if (baseline && ((offered?.map(({ id }) => id) ?? planIds)?.includes(baseline) ?? true)) {
    choice = baseline;
  }
  if (!choice) return undefined;
  const ofPlan = offered?.filter(({ plan }) => plan === choice);
  const option = options?.find(({ id }) => id === choice) ?? ofPlan?.find(({ id }) => id === baseline) ?? ofPlan?.[0];
  return option ? { planId: option.plan ?? "", optionId: option.id } : { planId: choice, optionId: "" };
}
