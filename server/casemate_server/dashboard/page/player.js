// What does it know about this player? Their habits, what beats them, and their win rate against its target.

import { bar, card, el, figure, fill, intervals, meanings, note, table } from "./dom.js";
import { count, counted, percent, signed } from "./format.js";
import { link } from "./place.js";

const OTHERS = 24;
// A habit is worth a remark if it differs from everybody's by this much.
const NOTABLE = 0.05;

function standing({ matches, winRate, target, tooStrong, tooWeak }, who) {
  if (winRate === undefined) return;
  const advice = tooStrong
    ? `${who} wins too often even against its best play. Lower the target, or give Casemate stronger plans.`
    : tooWeak && `${who} loses too often even against its weakest plausible play. Raise the target, or give Casemate weaker plans.`;
  return [
    advice && el("p", { class: "banner" }, "The target is out of reach: ", advice),
    el(
      "div",
      { class: "figures" },
      figure("Casemate's win rate", percent(winRate), `of the last ${counted(matches, "match", "matches")}; a win is a positive final reward`),
      figure("Its target", target === undefined ? "None" : percent(target), target === undefined ? "it plays to win, unless the game sends a win_rate" : "the win_rate that the game asks for"),
    ),
  ];
}

function sentence({ habits = [], answers = [] }, who, named) {
  const gap = ({ player = 0, everybody = 0 }) => player - everybody;
  const [habit] = habits.toSorted((one, other) => gap(other) - gap(one));
  const [usual] = answers.toSorted((one, other) => (other.everybody ?? 0) - (one.everybody ?? 0));
  const parts = [habits.length > 0 && `${who} most often plays ${habits[0].name}, ${percent(habits[0].player)} of the time.`];
  if (named && habit && gap(habit) >= NOTABLE) parts.push(`Compared with everybody, they play more ${habit.name}: ${percent(habit.player)} against ${percent(habit.everybody)}.`);
  if (answers.length > 1 && answers[0].player !== answers[1].player) {
    const contrast = usual === answers[0] ? ", as it does against everybody" : `, where against everybody ${usual.name} does`;
    parts.push(`${answers[0].name} does best against them${named ? contrast : ""}.`);
  }
  return parts.filter(Boolean).join(" ") || "No plan stands out against them yet.";
}

function ofGoal(goal, who, named) {
  const { habits = [], answers = [] } = goal;
  const interval = intervals(answers.map((each) => each.player ?? 0));
  const both = (show, meaning) => [
    [named ? "This player" : "These players", (each) => show(each.player), "number", meaning],
    ["Everybody", (each) => show(each.everybody), "number", "The same for a player of whom nothing is known."],
  ];
  const ofHabits = [["Action", (each) => each.name, "name"], ...both(percent, "How often it expects them to do this."), ["", (each) => bar(each.player ?? 0), "short"]];
  const ofAnswers = [["Plan", (each) => each.name, "name"], ...both(signed, "How much more this plan earns against them than the average plan."), ["", (each) => interval(each.player ?? 0, 0), "short"]];
  const unknown = note("Report each outcome with ", el("code", null, "opponent_action"), ", what the player did, and their habits appear here.");
  return card(
    goal.goal,
    `From their last ${counted(goal.decisions, "decision")}.`,
    el("p", { class: "lead" }, sentence(goal, who, named)),
    el(
      "div",
      { class: "split even" },
      el("div", null, el("h3", null, "Their habits"), habits.length ? [table("Habits", ofHabits, habits), meanings(ofHabits)] : unknown),
      el("div", null, el("h3", null, "What beats them"), table("What beats them", ofAnswers, answers), meanings(ofAnswers)),
    ),
  );
}

function choosing({ profiles = [], recording }) {
  if (recording) return card("This report is of everybody", null, note("For one player, make it with ", el("code", null, "casemate report --profile NAME"), "."));
  if (!profiles.length) return card("No player has a profile yet", null, note("Start each match with one, as in ", el("code", null, 'planner.episode(profile="ann")'), ", and Casemate adapts to that player."));
  const names = profiles.slice(0, OTHERS).map((profile) => el("a", link({ profile }), profile));
  return card("Choose a player", `These ${count(names.length)} played last. For any other, type the profile at the top.`, el("div", { class: "legend" }, names));
}

function create(body) {
  return (player, context) => {
    const { profile } = context;
    const who = profile ?? "The player with no profile";
    const anonymous = !profile && player.goals && el("h2", { class: "between" }, "Play with no profile");
    fill(body, !profile && choosing(context), anonymous, standing(player, who), player.goals?.map((goal) => ofGoal(goal, who, Boolean(profile))));
    if (profile && !player.goals) fill(body, card("Nothing yet", `No decision against ${profile} has had its outcome.`));
  };
}

export default { tab: "Player", title: "What does it know about this player?", read: ({ call }) => call("GetPlayer"), create };
