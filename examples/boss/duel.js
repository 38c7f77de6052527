// The duel of casemate_games/boss/rules.py, against the opponent in boss.js.
const ACTIONS = ["attack", "block", "dodge", "cast"];
const BOSS_HEALTH = 100, HERO_HEALTH = 140, TURNS = 40, HEALING = 18;
const COOLDOWNS = { fireball: 3, heal: 6 };
// By move, then by action: the mean damage to the hero, and to the boss.
const DEALT = {
  slam: [8, 16, 0, 12], sweep: [6, 0, 15, 4], counter: [16, 0, 0, 0],
  fireball: [10, 8, 2, 22], heal: [0, 0, 0, 0], guard: [0, 0, 0, 0],
};
const TAKEN = {
  slam: [14, 0, 9, 6], sweep: [10, 9, 0, 12], counter: [2, 2, 2, 16],
  fireball: [12, 2, 6, 4], heal: [16, 0, 0, 14], guard: [4, 1, 1, 6],
};
const MOVES = Object.keys(DEALT);
const SAVED = "casemate boss";

const byId = (id) => document.getElementById(id);
const stranger = () => new Boss.Opponent({ seed: Date.now() });
const newDuel = () => ({ boss: BOSS_HEALTH, hero: HERO_HEALTH, turn: 0, move: "none", action: "none", ready: {} });
const legal = () => MOVES.filter((move) => (duel.ready[move] ?? 0) <= duel.turn);
const over = () => duel.turn === TURNS || Math.min(duel.boss, duel.hero) <= 0;

let opponent, duel = newDuel(), score = { hero: 0, boss: 0 };
try {
  opponent = Boss.Opponent.load(localStorage.getItem(SAVED) ?? "");
} catch {
  // This is a first visit, or the boss has been compiled again since the last.
  opponent = stranger();
}

function act(action) {
  if (over()) return;
  const situation = { boss_hp: duel.boss, player_hp: duel.hero, last_action: duel.action, last_move: duel.move };
  const move = opponent.choose("Move", situation, legal());
  const roll = (damage) => Math.round(damage[move][ACTIONS.indexOf(action)] * (0.7 + 0.6 * Math.random()));
  const dealt = roll(DEALT), taken = roll(TAKEN);
  const healed = move === "heal" ? Math.min(HEALING, BOSS_HEALTH - duel.boss) : 0;
  opponent.report((dealt + healed - taken) / 100);
  Object.assign(duel, { boss: duel.boss + healed - taken, hero: duel.hero - dealt, turn: duel.turn + 1, move, action });
  duel.ready[move] = duel.turn + (COOLDOWNS[move] ?? 0);
  const said = `Your ${action} meets its ${move}: you deal ${taken} and take ${dealt}${healed ? `, and it heals ${healed}` : ""}.`;
  if (!over()) return draw(said);
  const bossWon = duel.boss / BOSS_HEALTH > duel.hero / HERO_HEALTH;
  opponent.end(bossWon ? 1 : -1);
  score[bossWon ? "boss" : "hero"]++;
  draw(`${said} ${bossWon ? "The boss wins." : "You win!"}`);
  localStorage.setItem(SAVED, opponent.save());
}

function start(said = "Choose your action.") {
  duel = newDuel();
  opponent.setWinRate(Number(byId("win-rate").value));
  draw(said);
}

function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

const buttons = ACTIONS.map((action) => element("button", action, { onclick: () => act(action) }));
const again = element("button", "Next fight", { onclick: () => start() });

function draw(said) {
  for (const [side, max] of [["boss", BOSS_HEALTH], ["hero", HERO_HEALTH]]) {
    Object.assign(byId(side), { max, value: duel[side] });
    byId(`${side}-left`).value = `${Math.max(duel[side], 0)} / ${max}`;
  }
  byId("said").textContent = said;
  byId("score").textContent = `You ${score.hero} : ${score.boss} Boss`;
  for (const button of buttons) button.hidden = over();
  again.hidden = !over();
  if (over()) again.focus();
  const table = byId("damage");
  table.replaceChildren(table.caption);
  table.insertRow().append(element("th", ""), ...ACTIONS.map((action) => element("th", action)));
  for (const move of MOVES) {
    const wait = (duel.ready[move] ?? 0) - duel.turn, row = table.insertRow();
    row.className = wait > 0 ? "waiting" : "";
    row.append(element("th", wait > 0 ? `${move} in ${wait}` : move === "heal" ? `heal +${HEALING}` : move));
    ACTIONS.forEach((action, column) => {
      const deal = TAKEN[move][column], take = DEALT[move][column];
      const cell = element("td", `${deal} / ${take}`, { className: deal > take ? "good" : deal < take ? "bad" : "" });
      cell.classList.toggle("last", move === duel.move && action === duel.action);
      row.append(cell);
    });
  }
}

byId("actions").append(...buttons, again);
byId("win-rate").onchange = (event) => opponent.setWinRate(Number(event.target.value));
byId("forget").onclick = () => {
  opponent = stranger();
  score = { hero: 0, boss: 0 };
  start("The boss has forgotten you. Choose your action.");
  localStorage.removeItem(SAVED);
};
document.onkeydown = (event) => {
  const action = ACTIONS[Number(event.key) - 1];
  if (action && event.target.tagName !== "SELECT" && !(event.ctrlKey || event.metaKey || event.altKey)) act(action);
};
start();
