// Signs in, shows the page that the address names, and keeps it up to date.

import { ApiError, hasToken, messageOf, readStatus, session, signIn, signOut } from "./api.js";
import { h, patchChildren } from "./dom.js";
import { nodesPage } from "./nodes.js";
import { overviewPage } from "./overview.js";
import { runPage, runsPage } from "./runs.js";
import { tasksPage } from "./tasks.js";
import { viewerZone } from "./time.js";
import { triggerPage, triggersPage } from "./triggers.js";
import { href, icon, toast } from "./widgets.js";

const REFRESH_MS = 1500;

/** @typedef {(place: Place) => Promise<Child>} View */
/** @type {{section: string, title: string, list: View, item?: View}[]} */
const SECTIONS = [
  { section: "overview", title: "Overview", list: overviewPage },
  { section: "triggers", title: "Triggers", list: triggersPage, item: triggerPage },
  { section: "tasks", title: "Tasks", list: tasksPage },
  { section: "runs", title: "Runs", list: runsPage, item: runPage },
  { section: "nodes", title: "Nodes", list: nodesPage },
];

const root = /** @type {HTMLElement} */ (document.getElementById("app"));
const brand = () => h("div", { class: "brand" }, h("img", { src: "console/logo.svg", alt: "" }), "Detent");

/** @returns {Place} */
function currentPlace() {
  const [path, search] = location.hash.slice(2).split("?");
  const [section, ...names] = path.split("/");
  const query = Object.fromEntries(new URLSearchParams(search));
  try {
    return { section: section || "overview", names: names.map(decodeURIComponent), query };
  } catch {
    return { section: "", names: [], query }; // A stray % leads to no page.
  }
}

/** @param {string} token */
async function enter(token) {
  await signIn(token.trim()).catch((error) =>
    toast(error.status === 401 ? "That token is not valid." : messageOf(error), "bad"),
  );
  await update();
}

function signInPage() {
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    enter(String(new FormData(/** @type {HTMLFormElement} */ (event.target)).get("token")));
  };
  return h(
    "main",
    { class: "sign-in" },
    h(
      "form",
      { class: "card", onsubmit },
      h("h1", {}, brand()),
      h(
        "label",
        {},
        h("span", {}, "Token"),
        h("input", { name: "token", type: "password", required: true, autocomplete: "current-password" }),
      ),
      h("button", { class: "primary" }, "Sign in"),
      h(
        "p",
        { class: "quiet" },
        "It is ",
        h("code", {}, "DETENT_TOKEN"),
        ", or in the file that ",
        h("code", {}, "detent run"),
        " named when it started.",
      ),
    ),
  );
}

/**
 * @param {Place} place
 * @param {boolean} reached
 */
function sidebar(place, reached) {
  const status = session.status;
  const [tone, health] = !reached
    ? ["warn", "Offline"]
    : status?.problems.length
      ? ["bad", "Unhealthy"]
      : ["good", "Healthy"];
  const leave = () => {
    signOut();
    update();
  };
  return h(
    "aside",
    {},
    brand(),
    h(
      "nav",
      { "aria-label": "Sections" },
      SECTIONS.map(({ section, title }) =>
        h(
          "a",
          { href: href([section]), "aria-current": section === place.section && "page" },
          icon(section),
          title,
        ),
      ),
    ),
    h(
      "footer",
      {},
      h("span", { class: `badge ${tone}` }, health),
      h("p", { class: "quiet" }, `Times in ${viewerZone}`),
      status &&
        h(
          "p",
          { class: "quiet" },
          `Signed in as ${status.token.name}${status.token.writes ? "" : ", read-only"}`,
        ),
      h("button", { type: "button", onclick: leave }, "Sign out"),
    ),
  );
}

/** @param {Place} place */
async function pageAt(place) {
  const found = SECTIONS.find(({ section }) => section === place.section);
  const view = place.names.length ? found?.item : found?.list;
  if (!view) throw new ApiError(404, "There is no such page.");
  await readStatus();
  return view(place);
}

/**
 * If the page cannot be read, what it showed last stays, under a notice.
 * @param {Place} place
 * @param {Child} content
 * @param {unknown} error
 */
function show(place, content, error) {
  const key = href([place.section, ...place.names]);
  const moved = root.querySelector("main")?.getAttribute("data-key") !== key;
  if (error && !moved)
    content = [...root.querySelectorAll("main > :not(.notice)")].map((node) => node.cloneNode(true));
  const notice =
    Boolean(error) &&
    h("p", { class: "notice", role: "alert", "data-key": "notice" }, icon("bad"), messageOf(error));
  const main = h(
    "main",
    { tabindex: -1, "data-key": key, class: Boolean(error) && "stale" },
    notice,
    content,
  );
  const reached = !(error instanceof ApiError) || ![0, 502, 504].includes(error.status);
  patchChildren(root, h("div", {}, sidebar(place, reached), main));
  if (!moved) return;
  document.title = `${place.names.join("/") || (main.querySelector("h1")?.textContent ?? "Error")} · Detent`;
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
}

let timer = 0;
let latest = 0;

/** @returns {Promise<void>} */
async function update() {
  clearTimeout(timer);
  const turn = ++latest;
  if (location.hash.startsWith("#token=")) {
    const token = location.hash.slice("#token=".length);
    history.replaceState(null, "", href(["overview"]));
    return enter(token);
  }
  if (!hasToken()) {
    if (!root.querySelector(".sign-in")) root.replaceChildren(signInPage());
    return root.querySelector("input")?.focus();
  }

  const place = currentPlace();
  const started = performance.now();
  const [content, error] = await pageAt(place).then(
    (page) => [page, null],
    (error) => [null, error],
  );
  if (turn !== latest) return;
  if (error?.status === 401) {
    signOut();
    return update();
  }
  show(place, content, error);
  // A page that is costly to read is read less often.
  updateAfter(Math.max(REFRESH_MS, 5 * (performance.now() - started)));
}

/** @param {number} ms */
function updateAfter(ms) {
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(update, Math.min(ms, 10 * REFRESH_MS));
}

for (const event of ["hashchange", "refresh", "visibilitychange"]) addEventListener(event, update);
// New rows must not move a button from under a pointer that is about to press it.
addEventListener("pointerover", (event) => {
  if (event.target instanceof HTMLButtonElement) updateAfter(REFRESH_MS);
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  const search = root.querySelector("input");
  if (search) event.preventDefault();
  search?.focus();
});
update();
