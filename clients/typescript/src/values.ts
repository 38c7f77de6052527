import { Code, ConnectError } from "@connectrpc/connect";

/** Fields that are text in the API, and that games often number. */
const IDS = new Set(["agentId", "profile", "variant", "baseline", "choice", "opponentAction", "id", "planIds"]);
/** Fields that hold the game's own names. */
const FREE_FORM = new Set(["situation", "features", "args", "objects", "computed"]);

/** A deep copy that JSON can carry, since a resend must repeat a call while the game changes its own. */
export function copyOfRequest<T extends object>(request: T): T {
  try {
    return copy(request, "", false) as T;
  } catch (reason) {
    throw ConnectError.from(reason, Code.InvalidArgument);
  }
}

function copy(value: any, name: string, free: boolean): unknown {
  // JSON would turn these into null, which means a missing feature.
  if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`${name} is ${value}`);
  if (typeof value === "function" || typeof value === "symbol") throw new Error(`${name} is a ${typeof value}`);
  if (typeof value === "number" || typeof value === "bigint") return !free && IDS.has(name) ? `${value}` : Number(value);
  if (typeof value !== "object" || value === null) return value;
  if (isVector(value)) return copy([value.x, value.y, ...("z" in value ? [value.z] : [])], name, free);
  if (Symbol.iterator in value && !(value instanceof Map)) return Array.from(value, (item) => copy(item, name, free));
  if (value instanceof Date) return value.toJSON();
  const fields = value instanceof Map ? [...value] : Object.entries(value);
  return Object.fromEntries(fields.map(([key, item]) => [key, copy(item, key, free || FREE_FORM.has(key))]));
}

/** An engine's own class of vector, which is sent as a position. A sprite also has x and y. */
function isVector(value: any): boolean {
  return typeof value.x === "number" && typeof value.y === "number" && value.constructor !== Object
    && Object.keys(value).every((key) => /^_?([xyz]|is[A-Z]\w*)$/.test(key));
}
