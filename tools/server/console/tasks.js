import { get } from "./api.js";
import { h } from "./dom.js";
import { addTrigger } from "./editor.js";
import {
  badge,
  controls,
  empty,
  heading,
  href,
  pager,
  serviceChooser,
  table,
  twoLines,
  writeButton,
} from "./widgets.js";

/**
 * What a task runs.
 * @param {Task} task
 */
export function jobOf({ http, command, class: className }) {
  return h("code", {}, http ? `${http.method} ${http.urls.join(" or ")}` : (command ?? `class ${className}`));
}

/** @param {Place} place */
export async function tasksPage(place) {
  const { service, after } = place.query;
  /** @type {[Page<Task>, Page<Service>]} */
  const [tasks, services] = await Promise.all([get(["tasks"], { service, after }), get(["services"])]);
  const rows = table(tasks.items, (task) => `${task.service}/${task.name}`, {
    Task: ({ service, name, problem, description }) =>
      twoLines(
        h("a", { href: href(["runs"], { service, task: name }) }, `${service}/${name}`),
        problem ? h("span", { class: "error" }, problem) : description,
      ),
    Runs: (task) => h("div", { class: "detail" }, jobOf(task)),
    State: (task) => badge(task.paused ? "paused" : task.retiring ? "retiring" : "active"),
    Actions: (task) => [
      controls("tasks", task, task.paused),
      writeButton("Add trigger", () => addTrigger(task)),
    ],
  });
  return [
    heading("Tasks", "What there is to run", serviceChooser(place, services)),
    h("section", { class: "card" }, tasks.items.length ? rows : empty("There are no tasks.")),
    pager(place, "after", tasks),
  ];
}
