import { get, session } from "./api.js";
import { h } from "./dom.js";
import { moment } from "./time.js";
import { action, badge, heading, table, twoLines } from "./widgets.js";

/** @param {ClusterNode} node */
function nodeAction({ name, state }) {
  if (session.status?.token.service) return null;
  if (state === "alive")
    return action("Drain", ["nodes", name, "drain"], () => `${name} takes no more work`, "drain");
  return (
    state === "draining" &&
    action("Resume", ["nodes", name, "resume"], () => `${name} takes work again`, "drain")
  );
}

export async function nodesPage() {
  /** @type {Page<ClusterNode>} */
  const nodes = await get(["nodes"]);
  return [
    heading("Nodes", "The schedulers on this store. A draining node finishes its runs and starts no more."),
    h(
      "section",
      { class: "card" },
      table(nodes.items, ({ name, started }) => `${name} ${started}`, {
        Node: ({ name, host, pid }) => twoLines(h("strong", {}, name), `${host}, process ${pid}`),
        State: ({ state }) => badge(state),
        Running: ({ running }) => running,
        Started: ({ started }) => moment(started),
        "Last seen": ({ last_seen }) => moment(last_seen),
        Actions: nodeAction,
      }),
    ),
  ];
}
