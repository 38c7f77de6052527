// Checks how a game's own values are sent, and how its opponent is asked. Usage: node values.js
import assert from "node:assert/strict";
import { chooseLocally, type Option } from "../src/choices.js";
import { Code } from "../src/index.js";
import { copyOfRequest } from "../src/values.js";

class Vector2 {
  isVector2 = true;
  constructor(public x: number, public y: number) {}
}
class Sprite {
  constructor(public id: number, public x: number, public y: number) {}
}

assert.deepEqual(
  copyOfRequest({
    agentId: 7,
    options: [{ id: 9n, features: { at: new Vector2(1, 2), id: 3 } }],
    situation: { embedding: new Float32Array([0.5, 1]), items: new Set(["sword"]), gold: 5n },
    objects: new Map([["units", [new Sprite(4, 1, 2)]]]),
  }),
  {
    agentId: "7",
    options: [{ id: "9", features: { at: [1, 2], id: 3 } }],
    situation: { embedding: [0.5, 1], items: ["sword"], gold: 5 },
    objects: { units: [{ id: 4, x: 1, y: 2 }] },
  },
);
assert.throws(() => copyOfRequest({ situation: { hp: () => 3 } }), { code: Code.InvalidArgument, message: /hp is a function/ });

const takesTheLast = {
  optionId: undefined as string | undefined,
  choose(_goal: string, _situation: unknown, _planIds?: string[], options?: Option[]) {
    this.optionId = options!.at(-1)!.id;
    return "stab";
  },
};
const options = [{ id: "orc" }, { id: "elf" }];
assert.deepEqual(chooseLocally({ goal: "Attack", situation: {}, options }, takesTheLast), { planId: "stab", optionId: "elf" });
console.log("ok");
