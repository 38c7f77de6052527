// The views, in the order of their tabs. Each has `read(context)`, which makes its calls and changes nothing, and
// `create(body, context)`, which builds it and returns a function that draws what was read.

import cases from "./cases.js";
import checks from "./checks.js";
import comparison from "./comparison.js";
import learning from "./learning.js";
import map from "./map.js";
import matches from "./matches.js";
import player from "./player.js";
import preferences from "./preferences.js";
import strategy from "./strategy.js";
import why from "./why.js";

export const VIEWS = new Map(Object.entries({ learning, preferences, strategy, map, why, player, comparison, checks, matches, cases }));
