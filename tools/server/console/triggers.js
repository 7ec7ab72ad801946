// The list of triggers, and one trigger's page.

import { get } from "./api.js";
import { runCharts } from "./charts.js";
import { h } from "./dom.js";
import { editSchedule } from "./editor.js";
import { outputOf, runTable } from "./runs.js";
import { jobOf } from "./tasks.js";
import { moment, viewerZone } from "./time.js";
import {
  badge,
  card,
  chooser,
  controls,
  empty,
  facts,
  filter,
  heading,
  href,
  pager,
  serviceChooser,
  table,
  triggerHref,
  twoLines,
  writeButton,
} from "./widgets.js";

const STATES = ["active", "paused", "complete", "uninstalled", "invalid", "removed"];

/** @type {(trigger: Trigger) => Child} */
const triggerControls = (trigger) =>
  trigger.state !== "removed" &&
  controls("triggers", trigger, ["paused", "uninstalled"].includes(trigger.state));

/**
 * The schedule in words. A time of day in it is in the trigger's zone, which may not be the viewer's.
 * @param {Trigger} trigger
 */
function meaningOf({ meaning, schedule, zone }) {
  const words = meaning ?? schedule;
  return zone !== viewerZone && /\d:\d/.test(words) ? `${words} (${zone})` : words;
}

/** @type {(triggers: Trigger[]) => HTMLElement} */
const triggerTable = (triggers) =>
  table(triggers, ({ name }) => name, {
    Trigger: (trigger) =>
      twoLines(
        h("a", { href: triggerHref(trigger) }, trigger.name),
        trigger.problem ? h("span", { class: "error" }, trigger.problem) : meaningOf(trigger),
      ),
    State: (trigger) => badge(trigger.state),
    "Last result": (trigger) => badge(trigger.last_status),
    Next: (trigger) => moment(trigger.next_fire_time ?? trigger.held_time),
    Actions: triggerControls,
  });

/** @param {Place} place */
export async function triggersPage(place) {
  const { service, search, state, after } = place.query;
  const states = state === "troubled" ? { troubled: true } : { state: state || STATES.slice(0, -1).join() };
  /** @type {[Page<Trigger>, Page<Service>]} */
  const [triggers, services] = await Promise.all([
    get(["triggers"], { service, search: search?.trim(), ...states, after, limit: 100 }),
    get(["services"]),
  ]);
  const oninput = (/** @type {Event} */ event) =>
    filter(place, { search: /** @type {HTMLInputElement} */ (event.target).value });
  triggers.items.sort((a, b) => a.name.localeCompare(b.name));
  const names = [...new Set(triggers.items.map((trigger) => trigger.service))].sort();
  return [
    heading(
      "Triggers",
      "When each task runs",
      h("input", {
        type: "search",
        placeholder: "Search  ( / )",
        "aria-label": "Search",
        value: search,
        oninput,
      }),
      serviceChooser(place, services),
      chooser(place, "state", [
        ["", "Any state"],
        ["troubled", "in trouble"],
        ...STATES.map((name) => [name, name]),
      ]),
    ),
    names.map((name) =>
      card(
        name,
        h("span", { class: "detail" }, services.items.find((known) => known.name === name)?.file),
        triggerTable(triggers.items.filter((trigger) => trigger.service === name)),
      ),
    ),
    names.length === 0 && h("section", { class: "card" }, empty("No triggers match.")),
    pager(place, "after", triggers),
  ];
}

/** @type {(trigger: Trigger, task: Task | null) => HTMLElement} */
const definition = (trigger, task) =>
  facts([
    [
      "Schedule",
      twoLines(h("code", {}, trigger.schedule), `${trigger.meaning ?? "not understood"} · ${trigger.zone}`),
    ],
    [
      "Task",
      twoLines(
        h("a", { href: href(["runs"], { service: trigger.service, task: trigger.task }) }, trigger.task),
        task && jobOf(task),
      ),
    ],
    [
      "Parameters",
      Object.entries(trigger.params)
        .map((pair) => pair.join("="))
        .join(", "),
    ],
    ["Calendar", trigger.calendar],
    ["So far", `${trigger.fire_count} fired, ${trigger.misfire_count} misfired (${trigger.misfire})`],
    ["Held", trigger.held_time && moment(trigger.held_time)],
    [
      "Coming",
      trigger.next_times?.length ? trigger.next_times.map((time) => h("div", {}, moment(time))) : "nothing",
    ],
  ]);

/** @param {Place} place */
export async function triggerPage(place) {
  const [service, name] = place.names;
  /** @type {[Trigger, Explanation, Page<Run>]} */
  const [trigger, why, runs] = await Promise.all([
    get(["triggers", service, name], { count: 3 }),
    get(["triggers", service, name, "why"], { zone: viewerZone }).catch(() =>
      get(["triggers", service, name, "why"]),
    ),
    get(["runs"], { service, trigger: name, before: place.query.before, limit: 40 }),
  ]);
  const ended = runs.items.find((run) => run.started_time && run.finished_time);
  /** @type {[Task | null, Run | undefined]} */
  const [task, last] = await Promise.all([
    get(["tasks", service, trigger.task]).catch(() => null),
    ended && get(["runs", ended.id]),
  ]);
  const shown =
    last && [last, ...(last.earlier_attempts ?? [])].find((run) => run.attempt === ended?.attempt);
  return [
    heading(
      [h("span", { class: "quiet" }, `${service}/`), name, " ", badge(trigger.state)],
      trigger.description ?? task?.description ?? meaningOf(trigger),
      triggerControls(trigger),
      trigger.state !== "removed" && writeButton("Edit schedule", () => editSchedule(trigger)),
    ),
    h(
      "div",
      { class: "columns" },
      card("Why", null, facts(why.lines.map(({ topic, text }) => [topic, text]))),
      card("Definition", null, definition(trigger, task)),
    ),
    shown &&
      card("Latest output", h("a", { href: href(["runs", shown.id]) }, `Run ${shown.id}`), outputOf(shown)),
    card(
      "History",
      null,
      runs.items.length ? [runCharts(runs.items), runTable(runs.items, false)] : empty("It has not run yet."),
    ),
    pager(place, "before", runs),
  ];
}
