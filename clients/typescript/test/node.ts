// Usage: node node.js connect|grpc SCENARIOS
import { readFileSync } from "node:fs";
import { connectGrpc } from "../src/grpc.js";
import { connect } from "../src/index.js";
import { play } from "./play.js";

const [protocol, path] = process.argv.slice(2);
for (const scenario of JSON.parse(readFileSync(path!, "utf8"))) {
  console.log(await play(scenario, protocol === "grpc" ? connectGrpc : connect));
}
