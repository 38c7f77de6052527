// The answers that the page has had, so that a change of view, theme or zoom asks for nothing twice.

import { keyOf } from "./sources.js";

/** Of one case base and profile, since one revision. A pause keeps using the same ones. */
export class Answers {
  constructor(source, at, overview) {
    Object.assign(this, { source, at, overview, kept: new Map() });
  }

  /** Gives the answer, with when it was read. A refusal is not kept. */
  async get(method, request, isWanted) {
    const key = keyOf(method, request);
    if (!this.kept.has(key)) {
      const answer = await this.source.call(method, request, this.at, isWanted);
      if (!this.kept.has(key)) this.kept.set(key, { answer, time: new Date() });
    }
    return this.kept.get(key);
  }

  forget(method) {
    for (const key of this.kept.keys()) if (JSON.parse(key)[0] === method) this.kept.delete(key);
  }
}
