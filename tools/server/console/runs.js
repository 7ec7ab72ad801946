// The list of runs, and one run's page.

import { get } from "./api.js";
import { h } from "./dom.js";
import { durationOf, latenessOf, moment, spanText } from "./time.js";
import {
  FAILURES,
  action,
  badge,
  card,
  chooser,
  empty,
  facts,
  heading,
  href,
  pager,
  serviceChooser,
  table,
  twoLines,
} from "./widgets.js";

/** @type {(ms: number | null) => string} */
const spanOrDash = (ms) => (ms === null ? "–" : spanText(ms));

/** @type {(run: Run) => string} */
export const runName = (run) => `${run.service}/${run.trigger_name ?? run.task}`;

/** @param {Run} run */
export function runAction({ id, status }) {
  if (status === "running" || status === "queued") {
    return action("Cancel", ["runs", id, "cancel"], ({ in_time }) =>
      in_time ? `Cancelled run ${id}` : `Told run ${id} to stop`,
    );
  }
  if (status === "succeeded") return null;
  return action("Redo", ["runs", id, "redo"], ({ attempt }) => `Queued attempt ${attempt} of run ${id}`);
}

/** @param {Run} run */
function remarks(run) {
  const rule = run.rule !== "grace" && run.rule;
  const missed = run.missed > 0 && `${run.missed} ${run.missed === 1 ? "time" : "times"}`;
  return [run.attempt > 1 && `attempt ${run.attempt}`, rule, missed, run.message].filter(Boolean).join(" · ");
}

/**
 * @param {Run[]} runs
 * @param {boolean} named Whether they belong to different triggers.
 */
export function runTable(runs, named) {
  /** @type {(run: Run) => boolean} */
  const isLatest = ({ id, attempt }) => !runs.some((other) => other.id === id && other.attempt > attempt);
  return table(runs, (run) => `${run.id}.${run.attempt}`, {
    Run: (run) =>
      twoLines(
        h("a", { href: href(["runs", run.id]) }, named ? runName(run) : `Run ${run.id}`),
        remarks(run),
      ),
    Status: (run) => badge(run.status),
    Scheduled: (run) => moment(run.scheduled_time),
    Late: (run) => spanOrDash(latenessOf(run)),
    Took: (run) => spanOrDash(durationOf(run)),
    Actions: (run) => run.status !== "succeeded" && isLatest(run) && runAction(run),
  });
}

/** @type {(run: Run) => Child} */
export const outputOf = (run) =>
  run.output ? h("pre", { tabindex: 0, "aria-label": "Output" }, run.output) : empty("No output.");

/** @param {Place} place */
export async function runsPage(place) {
  const { service, task, status, before } = place.query;
  /** @type {[Page<Run>, Page<Service>]} */
  const [runs, services] = await Promise.all([
    get(["runs"], { service, task, status, before, limit: 50 }),
    get(["services"]),
  ]);
  const statuses = [
    ["", "Any status"],
    [FAILURES, "Failures"],
    ["running,queued", "Under way"],
    ["succeeded", "Succeeded"],
    ["skipped", "Skipped"],
    ["cancelled", "Cancelled"],
  ];
  return [
    heading(
      "Runs",
      task ? `Of the task ${task}, newest first` : "Every attempt and every skip, newest first",
      !task && serviceChooser(place, services),
      chooser(place, "status", statuses),
    ),
    h("section", { class: "card" }, runs.items.length ? runTable(runs.items, true) : empty("No runs match.")),
    pager(place, "before", runs),
  ];
}

/** @type {(run: Run) => HTMLElement} */
const attemptCard = (run) =>
  card(
    `Attempt ${run.attempt}`,
    badge(run.status),
    facts([
      ["Message", run.message],
      ["Scheduled", moment(run.scheduled_time)],
      ["Started", run.started_time && moment(run.started_time)],
      ["Late", latenessOf(run) !== null && spanOrDash(latenessOf(run))],
      ["Took", run.started_time && spanOrDash(durationOf(run))],
      ["Parameters", Object.entries(run.params).map((pair) => pair.join("=")).join(", ") || null],
      ["Rule", run.rule],
      ["Times skipped", run.missed || null],
      ["Node", run.node],
    ]),
    outputOf(run),
  );

/** @param {Place} place */
export async function runPage({ names }) {
  /** @type {Run} */
  const run = await get(["runs", names[0]]);
  const { service, task, trigger_name } = run;
  const parent = trigger_name ? href(["triggers", service, trigger_name]) : href(["runs"], { service, task });
  return [
    heading(`Run ${run.id}`, h("a", { href: parent }, runName(run)), runAction(run)),
    [run, ...(run.earlier_attempts ?? [])].map(attemptCard),
  ];
}
