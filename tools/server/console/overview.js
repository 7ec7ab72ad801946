// The first page: what is wrong, then what has run and what will.

import { get, session } from "./api.js";
import { timeline } from "./charts.js";
import { h } from "./dom.js";
import { runAction, runName, runTable } from "./runs.js";
import { now, relativeText, timeText } from "./time.js";
import {
  FAILURES,
  badge,
  card,
  chooser,
  empty,
  heading,
  href,
  icon,
  triggerHref,
  twoLines,
} from "./widgets.js";

/** In minutes. */
const WINDOWS = [
  ["", "10 minutes"],
  ["60", "1 hour"],
  ["1440", "1 day"],
  ["10080", "1 week"],
];
const SHOWN_TRIGGERS = 6;

/** @type {(key: string, title: Child, detail: Child, ...rest: Child[]) => HTMLElement} */
const problem = (key, title, detail, ...rest) =>
  h(
    "li",
    { "data-key": key },
    icon("bad"),
    h("div", { class: "grow" }, twoLines(title, detail)),
    h("div", { class: "actions" }, rest),
  );

/** @param {Trigger} trigger */
async function triggerProblem(trigger) {
  const link = h("a", { href: triggerHref(trigger) }, `${trigger.service}/${trigger.name}`);
  if (trigger.problem) return problem(link.href, link, trigger.problem);
  /** @type {Page<Run>} */
  const {
    items: [run],
  } = await get(["runs"], {
    service: trigger.service,
    trigger: trigger.name,
    status: FAILURES,
    limit: 1,
    last_attempt: true,
  });
  const detail = run && [
    relativeText(run.finished_time ?? run.scheduled_time),
    run.message && ` · ${run.message}`,
  ];
  return problem(link.href, link, detail, badge(trigger.last_status), run && runAction(run));
}

/**
 * @param {Service[]} services
 * @param {ClusterNode[]} nodes
 */
function systemProblems(services, nodes) {
  const toNodes = (/** @type {string} */ text) => h("a", { href: href(["nodes"]) }, text);
  const working = nodes.some(({ state }) => state === "alive");
  return [
    ...(session.status?.problems ?? []).map((text) =>
      problem(text.slice(0, 9), `On this node, ${text}`, session.status?.store_error),
    ),
    ...(working
      ? []
      : [
          problem(
            "idle",
            toNodes("No node is taking work"),
            "Nothing fires until one is resumed or started.",
          ),
        ]),
    ...services
      .filter(({ load_error }) => load_error)
      .map(({ name, load_error }) =>
        problem(name, `The file of ${name} was refused; its old schedule goes on`, load_error),
      ),
    ...services.flatMap(({ name, problems }) =>
      problems.map((cause) => problem(name, `The nodes of ${name} disagree`, cause)),
    ),
    ...nodes
      .filter(({ state, last_seen }) => state === "dead" && now() - Date.parse(last_seen) < 86400e3)
      .map(({ name, last_seen }) =>
        problem(`node ${name}`, toNodes(`The node ${name} is dead`), `Last seen ${relativeText(last_seen)}`),
      ),
  ];
}

/** @type {(label: string, value: Child, detail: Child, link: string) => HTMLElement} */
const tile = (label, value, detail, link) =>
  h(
    "a",
    { class: "card tile", href: link },
    h("span", { class: "quiet" }, label),
    h("strong", {}, value),
    h("span", { class: "detail" }, detail),
  );

/**
 * @param {Trigger | undefined} soonest
 * @param {Run | undefined} failure
 * @param {ClusterNode[]} nodes
 */
function tiles(soonest, failure, nodes) {
  const live = nodes.filter(({ state }) => state === "alive" || state === "draining");
  const draining = live.filter(({ state }) => state === "draining").length;
  const next = soonest?.next_fire_time;
  return h(
    "div",
    { class: "tiles" },
    tile(
      "Running now",
      live.reduce((sum, { running }) => sum + running, 0),
      "on all nodes",
      href(["runs"], { status: "running,queued" }),
    ),
    next
      ? tile("Next run", relativeText(next), `${soonest.name} at ${timeText(next)}`, triggerHref(soonest))
      : tile("Next run", "none", "nothing is scheduled", href(["triggers"])),
    failure
      ? tile(
          "Last failure",
          relativeText(failure.finished_time ?? failure.scheduled_time),
          runName(failure),
          href(["runs", failure.id]),
        )
      : tile("Last failure", "none", "nothing to redo", href(["runs"])),
    tile("Nodes", live.length, draining ? `${draining} draining` : "alive", href(["nodes"])),
  );
}

/**
 * The timeline always has a lane for the trigger that is due first.
 * @param {Lane[]} lanes
 */
function soonestOf(lanes) {
  const dueAt = (/** @type {Trigger} */ trigger) => Date.parse(trigger.next_fire_time ?? "");
  return lanes
    .map(({ trigger }) => trigger)
    .filter(dueAt)
    .sort((a, b) => dueAt(a) - dueAt(b))[0];
}

/** @param {Place} place */
export async function overviewPage(place) {
  const span = (Number(place.query.window) || 10) * 60e3;
  const [from, to] = [now() - 0.6 * span, now() + 0.4 * span];
  /** @type {[Page<Trigger>, Page<Run>, Page<Lane>, Page<Service>, Page<ClusterNode>]} */
  const [troubled, failures, lanes, services, nodes] = await Promise.all([
    get(["triggers"], { troubled: true, limit: SHOWN_TRIGGERS }),

    get(["runs"], { status: FAILURES, last_attempt: true, limit: 20 }),
    get(["timeline"], { from: new Date(from).toISOString(), to: new Date(to).toISOString() }),
    get(["services"]),
    get(["nodes"]),
  ]);
  const problems = [
    ...systemProblems(services.items, nodes.items),
    ...(await Promise.all(troubled.items.map(triggerProblem))),
  ];
  const more =
    troubled.next !== null && h("a", { href: href(["triggers"], { state: "troubled" }) }, "See all");
  return [
    heading("Overview", null),
    problems.length
      ? card("Needs attention", more, h("ul", { class: "problems" }, problems))
      : h(
          "p",
          { class: "card calm" },
          icon("good"),
          "All is well: no trigger is failing, and nothing is overdue.",
        ),
    tiles(soonestOf(lanes.items), failures.items[0], nodes.items),
    card(
      "Timeline",
      chooser(place, "window", WINDOWS),
      lanes.items.length
        ? timeline(lanes.items, from, to)
        : empty("Nothing has run, and nothing is scheduled."),
    ),
    failures.items.length > 0 &&
      card(
        "Recent failures",
        h("a", { href: href(["runs"], { status: FAILURES }) }, "See all"),
        runTable(failures.items.slice(0, 6), true),
      ),
  ];
}
