// As driver.py.
import { readFileSync } from "node:fs";
import { Opponent, type Option } from "./compiled.js";

function value(token: string): any {
  const [mantissa, power] = token.slice(1).split("p").map(Number);
  if (token[0] === "n") return mantissa! * 2 ** power!;
  return token[0] === "b" ? token === "b1" : Buffer.from(token.slice(1), "hex").toString();
}

let opponent = new Opponent();
let features: Record<string, unknown> = Object.create(null);
let options: Option[] = [];
for (const line of readFileSync("calls.txt", "utf8").trim().split("\n")) {
  const [call, ...tokens] = line.split(" ");
  const given = tokens.map(value);
  let result = "";
  try {
    if (call === "new") opponent = new Opponent({ seed: given[0], winRate: given[1] });
    if (call === "set") features[given[0]] = given[1] ? given.slice(2) : given[2];
    if (call === "option") options.push({ id: given[0], plan: given[1], features });
    if (call === "choose") {
      const planId = opponent.choose(given[0], features, given[1] ? given.slice(3) : null, given[2] ? options : null);
      result = `${planId}|${opponent.optionId ?? ""}`;
    }
    if (call === "report") opponent.report(given[0]);
    if (call === "end") opponent.end(given[0]);
    if (call === "reload") opponent = Opponent.load((result = opponent.save()));
    if (call === "load") opponent = Opponent.load(given[0]);
    if (call === "step") {
      const step = Opponent.steps(given[0])[given[1]]!;
      result = `${step["action"]}|${step["args"][given[2]][1]}|${step["args"].count * 4}`;
    }
  } catch (error) {
    result = `!${(error as Error).message}`;
  }
  if (call === "option" || call === "choose") features = Object.create(null);
  if (call === "choose") options = [];
  console.log("=" + Buffer.from(result).toString("hex"));
}
