// Where answers come from: the server, or the recording inside a report.

const SERVICES = { RetrieveCase: "Planner", Snapshot: "Planner", ListCaseBases: "Management" };
const WITHOUT_PROFILE = ["ListCaseBases", "GetPlanHistory", "GetRules"];
const TIMEOUT_MS = 120_000;
// While a call takes longer than this, the server is asked as often whether it is there, and has as long to say.
const PROBE_MS = 2000;
const [FIRST_WAIT_MS, LONGEST_WAIT_MS] = [250, 4000];

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

export const silence = () => new Refusal({ code: "unavailable", message: "The server does not answer. This page keeps trying." });

export class Server {
  /** `delayed` is told why a call is waiting: "silent" or "limited", and then "" once it no longer is. */
  constructor(delayed) {
    this.delayed = delayed;
  }

  /** A call that is over its token's rate is sent again, for as long as it `isWanted`. */
  async call(method, request, at, isWanted = () => false) {
    for (let wait = FIRST_WAIT_MS; ; wait = Math.min(2 * wait, LONGEST_WAIT_MS)) {
      try {
        return await this.send(method, request, at);
      } catch (error) {
        if (error.code !== "resource_exhausted" || !error.message.includes("token's rate") || !isWanted()) throw error;
        this.delayed("limited");
        await sleep(wait);
      }
    }
  }

  async send(method, request, { base, profile }) {
    const body = { caseBase: base, ...(WITHOUT_PROFILE.includes(method) ? {} : { profile }), ...request };
    const headers = { "Content-Type": "application/json" };
    // It lets a proxy send the call straight to the replica that owns the case base.
    if (base) headers["Casemate-Case-Base"] = encodeURIComponent(base);
    if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
    const url = `casemate.v1.${SERVICES[method] ?? "Insight"}Service/${method}`;
    let [response, answer, pending] = [null, null, true];
    this.probe(() => pending);
    try {
      response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body), signal: AbortSignal.timeout(TIMEOUT_MS) });
      answer = await response.json();
    } catch {
      throw silence();
    } finally {
      pending = false;
    }
    this.delayed("");
    if (!response.ok) throw new Refusal(answer);
    return answer;
  }

  async probe(isPending) {
    for (await sleep(PROBE_MS); isPending(); await sleep(PROBE_MS)) {
      const there = await fetch("livez", { cache: "no-store", signal: AbortSignal.timeout(PROBE_MS) }).then(({ ok }) => ok, () => false);
      if (isPending()) this.delayed(there ? "" : "silent");
    }
  }
}

const sorted = (_, value) =>
  value?.constructor === Object ? Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1)) : value;

export function keyOf(method, { edition, pageSize, ...request }) {
  const set = Object.entries(request).filter(([, value]) => value);
  return JSON.stringify([method, Object.fromEntries(set)], sorted);
}

export class Recording {
  static async read(base64) {
    const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
    return new Recording(await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json());
  }

  constructor({ made, profile, calls }) {
    Object.assign(this, { made, profile });
    this.answers = new Map(calls.map(([method, request, answer]) => [keyOf(method, request), answer]));
  }

  has(method, request) {
    return this.answers.has(keyOf(method, request));
  }

  async call(method, request) {
    if (!this.has(method, request)) throw new Refusal({ code: "not_found", message: "This is not in the report." });
    return this.answers.get(keyOf(method, request));
  }
}
