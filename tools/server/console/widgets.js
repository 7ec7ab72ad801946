// The small parts that every page is made of.

import { address, messageOf, send, session } from "./api.js";
import { h, svg } from "./dom.js";

/** @type {Record<string, string>} */
const ICONS = {
  overview: "M3 12h4l3-8 4 16 3-8h4",
  triggers: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zm0 4.5V12l3 2",
  tasks: "M4 5h16v14H4zm4 5 2.5 2L8 14m5 1h3",
  runs: "M9 6h11M9 12h11M9 18h11M4 6h1M4 12h1M4 18h1",
  nodes: "M4 4h16v7H4zm0 9h16v7H4zm4-5.5h.01M8 16.5h.01",
  good: "m5 12.5 4.5 4.5L19 7.5",
  bad: "M12 9v5m0 3.2v.01M12 3.5 2.5 20.5h19z",
};

/** @type {(name: string) => SVGElement} */
export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

export const FAILURES = "failed,timed_out,interrupted";

/**
 * The colour of a run's status, or of a trigger's or a node's state.
 * @param {string} state
 */
export function toneOf(state) {
  if (["succeeded", "active", "alive"].includes(state)) return "good";
  if ([...FAILURES.split(","), "invalid", "dead"].includes(state)) return "bad";
  if (["running", "queued"].includes(state)) return "busy";
  return ["paused", "skipped", "draining"].includes(state) ? "warn" : "idle";
}

/** @type {(state: string | null) => Child} */
export const badge = (state) =>
  state
    ? h("span", { class: `badge ${toneOf(state)}` }, state.replace("_", " "))
    : h("span", { class: "quiet" }, "–");

/** @type {(segments: (string | number)[], query?: Query) => string} */
export const href = (segments, query) => `#/${address(segments, query)}`;

/** @type {(trigger: {service: string, name: string}) => string} */
export const triggerHref = ({ service, name }) => href(["triggers", service, name]);

/** @type {(title: Child, subtitle: Child, ...actions: Child[]) => HTMLElement} */
export const heading = (title, subtitle, ...actions) =>
  h(
    "header",
    { class: "heading" },
    h("div", {}, h("h1", {}, title), h("p", { class: "quiet" }, subtitle)),
    h("div", { class: "actions" }, actions),
  );

/** @type {(title: string, aside: Child, ...content: Child[]) => HTMLElement} */
export const card = (title, aside, ...content) =>
  h("section", { class: "card", "data-key": title }, h("header", {}, h("h2", {}, title), aside), content);

/** @type {(text: Child) => HTMLElement} */
export const empty = (text) => h("p", { class: "empty" }, text);

/**
 * Terms with no value are left out.
 * @type {(entries: [string, Child][]) => HTMLElement}
 */
export const facts = (entries) =>
  h(
    "dl",
    {},
    entries.map(([term, value]) => (value || value === 0) && [h("dt", {}, term), h("dd", {}, value)]),
  );

/** @type {(main: Child, detail: Child) => Child} */
export const twoLines = (main, detail) => [
  h("div", {}, main),
  detail && h("div", { class: "detail" }, detail),
];

/**
 * On a phone each row becomes a block, with the titles beside the cells.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => string} keyOf
 * @param {Record<string, (row: Row) => Child>} columns By title. That of `Actions` is not shown.
 */
export function table(rows, keyOf, columns) {
  const titles = Object.keys(columns);
  /** @type {(row: Row) => Child} */
  const cells = (row) =>
    titles.map((title) => h("td", { "data-title": title }, h("div", {}, columns[title](row))));
  return h(
    "table",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        titles.map((title) => h("th", { "data-title": title }, h("span", {}, title))),
      ),
    ),
    h(
      "tbody",
      {},
      rows.map((row) => h("tr", { "data-key": keyOf(row) }, cells(row))),
    ),
  );
}

/** Has the page read its data again. */
export const refresh = () => dispatchEvent(new Event("refresh"));

/**
 * Changes the filters in place, back on the first page.
 * @param {Place} place
 * @param {Query} changes
 */
export function filter(place, changes) {
  const query = { ...place.query, after: null, before: null, ...changes };
  history.replaceState(null, "", href([place.section, ...place.names], query));
  refresh();
}

/**
 * A menu for one of the page's filters.
 * @param {Place} place
 * @param {string} name
 * @param {string[][]} options Pairs of value and label, the default first.
 */
export function chooser(place, name, options) {
  const onchange = (/** @type {Event} */ event) =>
    filter(place, { [name]: /** @type {HTMLSelectElement} */ (event.target).value });
  return h(
    "select",
    { name, "aria-label": name, onchange },
    options.map(([value, label]) => h("option", { value, selected: value === place.query[name] }, label)),
  );
}

/** @type {(place: Place, services: Page<Service>) => HTMLElement} */
export const serviceChooser = (place, services) =>
  chooser(place, "service", [["", "All services"], ...services.items.map(({ name }) => [name, name])]);

/**
 * @param {Place} place
 * @param {"after" | "before"} cursor
 * @param {Page<unknown>} page
 */
export function pager(place, cursor, page) {
  /** @type {(label: string, value: number | null) => Child} */
  const link = (label, value) =>
    h(
      "a",
      { class: "button", href: href([place.section, ...place.names], { ...place.query, [cursor]: value }) },
      label,
    );
  const links = [
    Boolean(place.query[cursor]) && link("First page", null),
    page.next !== null && link("Next page", page.next),
  ];
  return links.some(Boolean) && h("nav", { class: "pager", "aria-label": "Pages" }, links);
}

/**
 * @param {string} text
 * @param {"good" | "bad"} tone
 */
export function toast(text, tone = "good") {
  const element = h("div", { class: `toast ${tone}` }, icon(tone), h("span", {}, text));
  document.getElementById("toasts")?.append(element);
  setTimeout(() => element.remove(), tone === "bad" ? 10000 : 4000);
}

/**
 * A button that only a token which may write gets.
 * @type {(label: string, onclick: (event: MouseEvent) => void, key?: string) => Child}
 */
export const writeButton = (label, onclick, key = label) =>
  Boolean(session.status?.token.writes) && h("button", { type: "button", "data-key": key, onclick }, label);

/** The operations under way, by path. */
const pending = new Set();

/**
 * A button that posts to the API. A double click, or a press while the first is under way, posts once.
 * @param {string} label
 * @param {(string | number)[]} path
 * @param {(reply: any) => string} outcome
 * @param {string} [key] Shared by buttons that take each other's place and focus.
 */
export function action(label, path, outcome, key) {
  /** @param {MouseEvent} event */
  const post = async (event) => {
    if (event.detail > 1 || pending.has(address(path))) return;
    pending.add(address(path));
    await send("POST", path).then(
      (reply) => toast(outcome(reply)),
      (error) => toast(messageOf(error), "bad"),
    );
    pending.delete(address(path));
    refresh();
  };
  return writeButton(label, post, key);
}

/** @type {(name: string, reply: {holds: {level: string, name: string | null}[]}) => string} */
function resumedText(name, { holds }) {
  const still = holds.map((hold) => (hold.level === "all" ? "everything" : `${hold.level} ${hold.name ?? ""}`.trim()));
  return `Resumed ${name}${still.length ? `; still paused: ${still.slice(0, 3).join(", ")}` : ""}`;
}

/**
 * Fire now, and pause or resume.
 * @param {"triggers" | "tasks"} kind
 * @param {{service: string, name: string}} subject
 * @param {boolean} held
 */
export function controls(kind, { service, name }, held) {
  return [
    action("Fire now", [kind, service, name, "fire"], ({ id }) => `Queued ${name} as run ${id}`),
    held
      ? action("Resume", [kind, service, name, "resume"], (reply) => resumedText(name, reply), "hold")
      : action("Pause", [kind, service, name, "pause"], () => `Paused ${name}`, "hold"),
  ];
}
