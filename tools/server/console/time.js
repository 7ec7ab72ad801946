// Times are shown in the viewer's zone, and measured against the scheduler's clock.

import { session } from "./api.js";
import { h } from "./dom.js";

export const viewerZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
export const now = () => Date.now() + session.skew;

/** @type {(options: Intl.DateTimeFormatOptions) => (time: string | number) => string} */
const formatter = (options) => {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  return (time) => format.format(new Date(time));
};

const CLOCK = /** @type {const} */ ({ hour: "2-digit", minute: "2-digit", second: "2-digit" });
const DAY = /** @type {const} */ ({ weekday: "short", day: "numeric", month: "short" });
export const minuteText = formatter({ hour: "2-digit", minute: "2-digit" });
export const dayText = formatter(DAY);
export const fullText = formatter({ ...DAY, ...CLOCK, year: "numeric" });
const clockText = formatter(CLOCK);
const dayAndClockText = formatter({ ...DAY, ...CLOCK });

/**
 * With as much of the date as differs from today's.
 * @param {string} time
 */
export function timeText(time) {
  const [then, today] = [new Date(time), new Date(now())];
  if (then.toDateString() === today.toDateString()) return clockText(time);
  return then.getFullYear() === today.getFullYear() ? dayAndClockText(time) : fullText(time);
}

/**
 * `340 ms`, `2.5 s`, `4 min`.
 * @param {number} ms
 */
export function spanText(ms) {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 10e3) return `${Number((ms / 1e3).toFixed(1))} s`;
  if (ms < 120e3) return `${Math.round(ms / 1e3)} s`;
  if (ms < 7200e3) return `${Math.round(ms / 60e3)} min`;
  return ms < 172800e3 ? `${Math.round(ms / 3600e3)} h` : `${Math.round(ms / 86400e3)} days`;
}

/**
 * `in 4 min`, `12 s ago`.
 * @param {string} time
 */
export function relativeText(time) {
  const ahead = Math.round((Date.parse(time) - now()) / 1000) * 1000;
  if (ahead === 0) return "now";
  return ahead > 0 ? `in ${spanText(ahead)}` : `${spanText(-ahead)} ago`;
}

/** @param {string | null} time */
export function moment(time) {
  if (!time) return h("span", { class: "quiet" }, "–");
  const distance = h("span", { class: "quiet" }, relativeText(time));
  return h("time", { datetime: time, title: fullText(time) }, h("span", {}, timeText(time)), " ", distance);
}

/**
 * So far, for a run that is under way.
 * @param {Run} run
 */
export function durationOf(run) {
  if (!run.started_time) return null;
  return Math.max(
    0,
    (run.finished_time ? Date.parse(run.finished_time) : now()) - Date.parse(run.started_time),
  );
}

/**
 * A retry and a backfill have none: they were never meant to meet their scheduled time.
 * @param {Run} run
 */
export function latenessOf(run) {
  if (!run.started_time || run.attempt > 1 || run.rule === "backfill") return null;
  return Math.max(0, Date.parse(run.started_time) - Date.parse(run.ready_time));
}
