// Drawings. Their x is in percent, so they fit any width with no redrawing.

import { h, svg } from "./dom.js";
import {
  dayText,
  durationOf,
  fullText,
  latenessOf,
  minuteText,
  now,
  relativeText,
  spanText,
  timeText,
} from "./time.js";
import { badge, href, toneOf, triggerHref } from "./widgets.js";

const MINUTE = 60e3;
const DAY = 1440 * MINUTE;

/** @type {(fraction: number) => string} */
const percent = (fraction) => `${(Math.min(1, Math.max(0, fraction)) * 100).toFixed(2)}%`;

/**
 * A few round local times between `from` and `to`.
 * @param {number} from
 * @param {number} to
 */
function ticksBetween(from, to) {
  const steps = [2, 5, 15, 30, 60, 360, 720, 1440, 2880].map((minutes) => minutes * MINUTE);
  const step = steps.find((candidate) => (to - from) / candidate <= 5) ?? 4 * DAY;
  const offset = new Date(from).getTimezoneOffset() * MINUTE;
  const ticks = [];
  for (let time = Math.ceil((from - offset) / step) * step + offset; time < to; time += step) {
    ticks.push({ time, label: step >= DAY ? dayText(time) : minuteText(time) });
  }
  return ticks;
}

/**
 * A row for each trigger, with its runs to the left of now and its next times to the right.
 * @param {Lane[]} lanes
 * @param {number} from
 * @param {number} to
 */
export function timeline(lanes, from, to) {
  /** @type {(time: string | number) => number} */
  const at = (time) => Math.min(1, Math.max(0, (new Date(time).getTime() - from) / (to - from)));
  /** @type {(time: number, kind: string) => SVGElement} */
  const line = (time, kind) =>
    svg("line", { class: kind, x1: percent(at(time)), x2: percent(at(time)), y2: "100%" });
  /** @type {(start: number, end: number) => SVGElement} */
  const band = (start, end) =>
    svg(
      "rect",
      { class: "band", x: percent(start), width: percent(end - start), y: 13, height: 8, rx: 4 },
      svg("title", {}, "Too many to draw"),
    );
  /** @param {Run} run */
  const mark = (run) => {
    const start = at(run.started_time ?? run.scheduled_time);
    const width = percent(Math.max(0.0005, Math.min(1 - start, (durationOf(run) ?? 0) / (to - from))));
    const [y, height] = toneOf(run.status) === "bad" ? [7, 20] : [10, 14];
    return svg(
      "a",
      { href: href(["runs", run.id]), tabindex: -1, "data-key": `${run.id}.${run.attempt}` },
      svg("title", {}, `${run.status.replace("_", " ")}, ${fullText(run.scheduled_time)}`),
      svg("rect", { class: `mark ${toneOf(run.status)}`, x: percent(start), width, y, height, rx: 1 }),
    );
  };
  /** @type {(time: string) => SVGElement} */
  const dot = (time) =>
    svg("circle", { class: "coming", cx: percent(at(time)), cy: 17, r: 3 }, svg("title", {}, fullText(time)));

  const ticks = ticksBetween(from, to);
  /** @type {(lane: Lane) => HTMLElement} */
  const row = ({ trigger, runs, more_runs, times, more_times }) =>
    h(
      "div",
      { class: "lane", "data-key": triggerHref(trigger) },
      h(
        "div",
        { class: "lane-name" },
        h(
          "a",
          { href: triggerHref(trigger) },
          h("span", { class: "quiet" }, `${trigger.service}/`),
          trigger.name,
        ),
        trigger.state !== "active" && badge(trigger.state),
      ),
      svg(
        "svg",
        { "aria-hidden": "true" },
        svg("rect", {
          class: "future",
          x: percent(at(now())),
          width: percent(1 - at(now())),
          height: "100%",
        }),
        ticks.map(({ time }) => line(time, "grid")),
        more_runs && band(0, at(runs[runs.length - 1].scheduled_time)),
        more_times && band(at(times[times.length - 1]), 1),
        svg("g", {}, times.map(dot)),
        svg("g", {}, [...runs].reverse().map(mark)),
        times.length === 0 &&
          trigger.next_fire_time &&
          svg(
            "text",
            { class: "later", x: "100%", dx: -12, y: 21 },
            `${relativeText(trigger.next_fire_time)} →`,
          ),
        line(now(), "now"),
      ),
    );

  const kinds = Object.entries({ good: "ran", bad: "failed", warn: "skipped", coming: "coming" });
  const legend = h(
    "div",
    { class: "legend" },
    kinds.map(([kind, label]) => h("span", { class: kind }, label)),
  );
  const labels = ticks
    .filter(({ time }) => Math.abs(at(time) - at(now())) > 0.09 && Math.abs(at(time) - 0.5) < 0.45)
    .map(({ time, label }) => svg("text", { x: percent(at(time)), y: 22 }, label));
  const axis = svg(
    "svg",
    { "aria-hidden": "true" },
    labels,
    svg("text", { class: "now", x: percent(at(now())), y: 22 }, "now"),
  );
  return h("div", { class: "timeline" }, h("div", { class: "lane axis" }, legend, axis), lanes.map(row));
}

/**
 * A bar for each run, oldest first.
 * @param {string} title
 * @param {Run[]} runs
 * @param {(run: Run) => number | null} valueOf
 */
function bars(title, runs, valueOf) {
  const points = runs.flatMap((run) => {
    const value = valueOf(run);
    return value === null ? [] : [{ run, value }];
  });
  const sorted = points.map(({ value }) => value).sort((a, b) => a - b);
  const most = sorted[sorted.length - 1];
  const summary = points.length
    ? `median ${spanText(sorted[sorted.length >> 1])}, most ${spanText(most)}`
    : "nothing yet";
  const slots = Math.max(points.length, 24);
  const marks = points.map(({ run, value }, index) => {
    const height = Math.max(0.02, value / Math.max(most, 10));
    const tone = valueOf === latenessOf ? "busy" : toneOf(run.status);
    const box = {
      x: percent((slots - 1 - index) / slots),
      width: percent(0.72 / slots),
      y: percent(1 - height),
      height: percent(height),
    };
    return svg(
      "a",
      { href: href(["runs", run.id]), tabindex: -1 },
      svg("title", {}, `${spanText(value)}, ${timeText(run.scheduled_time)}`),
      svg("rect", { class: `mark ${tone}`, rx: 1.5, ...box }),
    );
  });
  return h(
    "figure",
    {},
    h("figcaption", {}, h("strong", {}, title), h("span", { class: "quiet" }, summary)),
    svg("svg", { role: "img", "aria-label": `${title}: ${summary}` }, marks),
  );
}

/** @type {(runs: Run[]) => HTMLElement} */
export const runCharts = (runs) =>
  h("div", { class: "charts" }, bars("Duration", runs, durationOf), bars("Lateness", runs, latenessOf));
