// Where answers come from: the server's JSON door, or the recording inside a report.

const SERVICES = { RetrieveCase: "Planner", Snapshot: "Planner", ListCaseBases: "Management" };
const WITHOUT_PROFILE = ["ListCaseBases", "GetPlanHistory", "ListSituations"];
const TIMEOUT_MS = 120_000;

export class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

export class Server {
  async call(method, request, { base, profile }) {
    const body = { caseBase: base, ...(WITHOUT_PROFILE.includes(method) ? {} : { profile }), ...request };
    const headers = { "Content-Type": "application/json" };
    // It lets a proxy send the call straight to the replica that owns the case base.
    if (base) headers["Casemate-Case-Base"] = encodeURIComponent(base);
    if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
    const url = `casemate.v1.${SERVICES[method] ?? "Insight"}Service/${method}`;
    let response, answer;
    try {
      response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body), signal: AbortSignal.timeout(TIMEOUT_MS) });
      answer = await response.json();
    } catch {
      throw new Refusal({ code: "unavailable", message: "The server does not answer. This page keeps trying." });
    }
    if (!response.ok) throw new Refusal(answer);
    return answer;
  }
}

const sorted = (_, value) =>
  value?.constructor === Object ? Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1)) : value;

function keyOf(method, { edition, pageSize, ...request }) {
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
