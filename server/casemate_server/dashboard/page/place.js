// The one owner of what the page shows. All of it is in the URL's fragment, so Back works and a link can be shared.

const OF_MATCHES = ["episode", "first", "page", "before"];
const OF_GOAL = ["situation", "x", "y", "plans", "zoom"];
const OF_VIEW = [...OF_MATCHES, "result", "variant", "find", "search", "sort", "row", "zoom"];
// What stops making sense when a key changes.
const DEPENDENTS = { base: ["profile", "goal", ...OF_GOAL, ...OF_VIEW], profile: [...OF_MATCHES, "zoom"], goal: OF_GOAL, view: OF_VIEW };

const listeners = [];

export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function fragment(changes) {
  const next = place();
  for (const [key, value] of Object.entries(changes)) {
    // A key that was left to its default has not changed by being named.
    const named = key === "goal" && next.goal === undefined;
    if ((next[key] ?? "") !== (value ?? "") && !named) for (const dependent of DEPENDENTS[key] ?? []) delete next[dependent];
  }
  return `#${new URLSearchParams(Object.entries({ ...next, ...changes }).filter(([, value]) => value))}`;
}

/** A change that `replaces` the present place is no step for Back. */
export function go(changes, { replaces = false } = {}) {
  if (fragment(changes) === fragment({})) return;
  history[replaces ? "replaceState" : "pushState"](null, "", fragment(changes));
  for (const listener of listeners) listener();
}

/** Writes a default that a view has chosen into the URL, so that it stays. Nothing needs drawing again. */
export const pin = (changes) => history.replaceState(null, "", fragment(changes));

/** An anchor's attributes. A click applies the changes to the place as it is by then. */
export const link = (changes) => ({ href: fragment(changes), "data-go": JSON.stringify(changes, (_, value) => value ?? "") });

export const onChange = (listener) => listeners.push(listener);

/** A value that was stored as JSON, if it is there and whole. */
export function parsed(text) {
  try {
    const value = JSON.parse(text);
    return value && typeof value === "object" ? value : undefined;
  } catch {
    return undefined;
  }
}

addEventListener("hashchange", () => listeners.forEach((listener) => listener()));
addEventListener("click", (event) => {
  const anchor = event.target.closest?.("a[data-go]");
  if (!anchor || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const changes = JSON.parse(anchor.dataset.go);
  // A tap may leave the focus in a field, whose text counts first.
  if (document.activeElement?.matches("input")) document.activeElement.blur();
  go(changes);
});
