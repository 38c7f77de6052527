// Numbers and values as text. JSON leaves out zeros, so a missing number is 0.

const formatter = (options) => {
  const { format } = new Intl.NumberFormat("en", options);
  return (value) => format(Number(value ?? 0));
};
const fixed = formatter({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
const hundredths = formatter({ style: "percent" });
const fine = formatter({ maximumSignificantDigits: 2 });
const short = formatter({ maximumSignificantDigits: 4, useGrouping: false });

export const count = formatter({ maximumFractionDigits: 0 });
export const rough = formatter({ minimumFractionDigits: 1, maximumFractionDigits: 1 });
export const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : hundredths(share));
export const counted = (number, one, many = `${one}s`) => `${count(number)} ${Number(number) === 1 ? one : many}`;
export const listed = (parts) => new Intl.ListFormat("en-GB").format(parts);
export const moment = (seconds) => new Date(seconds * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export function amount(value = 0) {
  const size = Math.abs(value);
  if (size >= 1e6) return value.toExponential(2);
  return size < 1e-6 ? fixed(0) : size < 0.01 ? fine(value) : fixed(value);
}

export const signed = (value = 0) => (value <= -1e-6 ? `−${amount(-value)}` : `${value < 1e-6 ? "" : "+"}${amount(value)}`);

/** A feature's value in full, as it can be typed. */
export const typed = (value) => (value == null ? "" : Array.isArray(value) ? value.join(", ") || "[]" : String(value));

export function shown(value) {
  if (Array.isArray(value)) return `[${value.map(shown).join(", ")}]`;
  if (typeof value === "number" && !Number.isInteger(value)) return short(value);
  return value && typeof value === "object" ? JSON.stringify(value) : typed(value);
}

export const pairs = (values) => Object.entries(values ?? {}).map(([name, value]) => `${name}=${shown(value)}`).join(", ");

/** A feature may be called "constructor". */
export const own = (object, name) => (object && Object.hasOwn(object, name) ? object[name] : undefined);

/** STATE_RUNNING becomes "running". */
export const word = (constant) => constant.slice(constant.indexOf("_") + 1).toLowerCase();
