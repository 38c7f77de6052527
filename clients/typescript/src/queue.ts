import { fromJson, type JsonValue } from "@bufbuild/protobuf";
import { type Client, Code, ConnectError } from "@connectrpc/connect";
import {
  type BatchRequest_Operation as Operation,
  BatchRequest_OperationSchema as OperationSchema,
  type BatchResponse_Result as Result,
  type PlannerService,
} from "./gen/casemate/v1/planner_pb.js";
import { copyOfRequest } from "./values.js";

const BATCH_SIZE = 256;
const PAUSES_MS = [0, 50, 100, 200, 400];

type Answer = Exclude<Result["kind"], { case: "error" | undefined }>;
type Method = Answer["case"];
type Responses = { [A in Answer as A["case"]]: A["value"] };

interface Call {
  /** A part of a batch, or a function that makes a call of its own. */
  operation: Operation | ((timeoutMs: number) => Promise<unknown>);
  /** Its batch was refused whole, so it is tried by itself. */
  alone?: boolean;
  deadline?: number;
  resolve(response: unknown): void;
  reject(error: ConnectError): void;
}

/** True if no answer came, so that the call may or may not have taken effect. */
export function isAway(error: unknown): boolean {
  return error instanceof ConnectError && [Code.Unavailable, Code.DeadlineExceeded].includes(error.code);
}

/** Sends calls in order, one batch at a time, and resends each until its deadline. */
export class Queue {
  /** True from a call that found the server away until the next answer. Calls then get one try. */
  away = false;
  private readonly calls: Call[] = [];
  private running = false;

  constructor(
    private readonly rpc: Client<typeof PlannerService>,
    private readonly caseBase: string,
    private readonly timeoutMs: number,
  ) {}

  async call<M extends Method>(method: M, request: object): Promise<Responses[M]> {
    return this.add(encode(method, request));
  }

  /** For a method that a batch cannot hold. It keeps its place among the calls, and is resent like them. */
  callAlone<T>(call: (timeoutMs: number) => Promise<T>): Promise<T> {
    return this.add(call);
  }

  private add<T>(operation: Call["operation"]): Promise<T> {
    return new Promise((resolve, reject) => {
      this.calls.push({ operation, resolve, reject, alone: typeof operation === "function" });
      if (!this.running) {
        this.running = true;
        // The rest of this frame's calls are made before a microtask runs.
        queueMicrotask(() => void this.drain());
      }
    });
  }

  private async send(batch: Call[], timeoutMs: number): Promise<void> {
    const first = batch[0]!;
    if (typeof first.operation === "function") return first.resolve(await first.operation(timeoutMs));
    const operations = batch.map((call) => call.operation as Operation);
    const { results } = await this.rpc.batch({ caseBase: this.caseBase, operations }, { timeoutMs });
    batch.forEach((call, index) => settle(call, results[index]));
  }

  private async drain(): Promise<void> {
    let failures = 0;
    while (this.calls.length > 0) {
      const batch = this.calls.slice(0, BATCH_SIZE);
      const apart = batch.findIndex((call) => call.alone);
      if (apart >= 0) batch.length = Math.max(apart, 1);
      const now = performance.now();
      for (const call of this.calls) call.deadline ??= now + this.timeoutMs;
      const deadline = batch[0]!.deadline!;
      try {
        await this.send(batch, Math.max(1, Math.ceil(deadline - now)));
        this.away = false;
        failures = 0;
        this.calls.splice(0, batch.length);
      } catch (reason) {
        const error = classify(reason);
        if (error.code === Code.InvalidArgument && batch.length > 1) {
          for (const call of batch) call.alone = true;
          continue;
        }
        const pause = PAUSES_MS[Math.min(failures++, PAUSES_MS.length - 1)]!;
        const retryAt = Math.max(performance.now() + pause, error.code === Code.DeadlineExceeded ? deadline : 0);
        const retry = isAway(error) && !this.away;
        const lost = retry ? batch.filter((call) => call.deadline! <= retryAt) : batch;
        if (lost.length > 0) this.away = isAway(error);
        else await new Promise((resume) => setTimeout(resume, pause));
        for (const call of this.calls.splice(0, lost.length)) call.reject(error);
      }
    }
    this.running = false;
  }
}

/** Checks a call by itself, so that a bad value cannot spoil its batch. */
function encode(method: Method, request: object): Operation {
  try {
    return fromJson(OperationSchema, JSON.parse(JSON.stringify({ [method]: copyOfRequest(request) })) as JsonValue);
  } catch (reason) {
    throw ConnectError.from(reason, Code.InvalidArgument);
  }
}

function settle(call: Call, result: Result | undefined): void {
  if (result?.kind.case === undefined) {
    call.reject(new ConnectError("the reply has no result for this call", Code.Internal));
  } else if (result.kind.case === "error") {
    const { code, message } = result.kind.value;
    const name = code.toLowerCase().replace(/(?:^|_)(.)/g, (_, letter: string) => letter.toUpperCase());
    call.reject(new ConnectError(message, Code[name as keyof typeof Code] ?? Code.Unknown));
  } else {
    call.resolve(result.kind.value);
  }
}

/** Connect reports a broken connection under several codes. Only the server's own errors have headers. */
function classify(reason: unknown): ConnectError {
  const error = ConnectError.from(reason);
  // A server that is too busy for a whole batch has applied none of it, and one that stops cancels its calls.
  const refused = error.metadata.has("content-type") && ![Code.ResourceExhausted, Code.Canceled].includes(error.code);
  if (isAway(error) || refused) return error;
  return new ConnectError(error.rawMessage, Code.Unavailable, undefined, undefined, error);
}
