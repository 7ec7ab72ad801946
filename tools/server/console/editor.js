// The schedule editor: a dialog that explains a schedule and previews its times as it is typed.

import { get, messageOf, send } from "./api.js";
import { h } from "./dom.js";
import { fullText, relativeText, viewerZone } from "./time.js";
import { refresh, toast, triggerHref } from "./widgets.js";

const EXAMPLES = ["every 5m", "daily 09:00", "0 9 * * MON-FRI", "0 0 18 L * ?"];

/** @type {(label: string, input: HTMLElement) => HTMLElement} */
const field = (label, input) => h("label", {}, h("span", {}, label), input);

/** @type {(name: string, value: string, attributes?: Record<string, unknown>) => HTMLInputElement} */
const textInput = (name, value, attributes) =>
  h("input", {
    name,
    value,
    required: true,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    ...attributes,
  });

/** @type {(preview: Preview) => Node[]} */
const explained = ({ meaning, times }) => [
  h("strong", {}, meaning),
  h(
    "ol",
    {},
    times.map((time) => h("li", {}, fullText(time), h("span", { class: "quiet" }, relativeText(time)))),
  ),
  h("p", { class: "quiet" }, times.length ? `Shown in your zone, ${viewerZone}` : "It has no coming time."),
];

/**
 * @param {string} title
 * @param {{schedule: string, zone: string}} timing
 * @param {Query} subject The trigger whose calendar and bounds shape the preview.
 * @param {Child} moreFields
 * @param {(timing: {schedule: string, zone: string}) => Promise<void>} save
 */
function openEditor(title, timing, subject, moreFields, save) {
  const schedule = textInput("schedule", timing.schedule, { class: "code", autofocus: true });
  const zone = textInput("zone", timing.zone, { list: "zones" });
  const preview = h("div", { class: "preview", "aria-live": "polite" });
  /** @type {(error: unknown) => Node[]} */
  const refusal = (error) => [h("p", { class: "error" }, messageOf(error))];

  let version = 0;
  const update = async () => {
    const mine = ++version;
    const content = schedule.value.trim()
      ? await get(["next"], { ...subject, schedule: schedule.value, zone: zone.value }).then(
          explained,
          refusal,
        )
      : [h("p", { class: "quiet" }, "Type a cron expression or an interval, or pick an example.")];
    if (mine === version) preview.replaceChildren(...content);
  };

  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    save({ schedule: schedule.value, zone: zone.value }).then(
      () => dialog.close(),
      (error) => preview.replaceChildren(...refusal(error)),
    );
  };
  /** @param {string} text */
  const example = (text) => {
    const onclick = () => {
      schedule.value = text;
      update();
    };
    return h("button", { type: "button", class: "code", onclick }, text);
  };

  /** @type {string[]} */
  const zones = Reflect.get(Intl, "supportedValuesOf")("timeZone");
  const dialog = h(
    "dialog",
    { "aria-label": title },
    h(
      "form",
      { onsubmit, oninput: update },
      h("h2", {}, title),
      moreFields,
      field("Schedule", schedule),
      h("div", { class: "examples" }, EXAMPLES.map(example)),
      field("Zone", zone),
      h(
        "datalist",
        { id: "zones" },
        zones.map((value) => h("option", { value })),
      ),
      preview,
      h(
        "div",
        { class: "actions" },
        h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
        h("button", { class: "primary" }, "Save"),
      ),
    ),
  );
  dialog.addEventListener("close", () => {
    dialog.remove();
    refresh();
  });
  document.body.append(dialog);
  dialog.showModal();
  update();
}

/** @param {Trigger} trigger */
export function editSchedule(trigger) {
  const { service, name } = trigger;
  openEditor(`Schedule of ${name}`, trigger, { service, trigger: name }, null, async (timing) => {
    // The same `in` again would re-arm a one-shot that has run.
    if (timing.schedule === trigger.schedule && timing.zone === trigger.zone) return;
    await send("PATCH", ["triggers", service, name], timing);
    toast(`Rescheduled ${name}`);
  });
}

/** @param {Task} task */
export function addTrigger({ service, name: task }) {
  const name = textInput("name", task);
  openEditor(
    `New trigger for ${task}`,
    { schedule: "", zone: viewerZone },
    {},
    field("Name", name),
    async (timing) => {
      const trigger = { service, name: name.value.trim(), task, ...timing };
      await send("POST", ["triggers"], trigger);
      location.hash = triggerHref(trigger);
    },
  );
}
