// The nodes of a cluster.

/** @import { ClusterNode, View } from "./types.js" */

import { ask } from "./api.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { badge, when } from "./parts.js";

/** @type {Record<ClusterNode["state"], Parameters<typeof badge>>} */
const BADGES = {
  up: ["good", "ok", "Up"],
  stopping: ["warn", "waiting", "Stopping"],
  stopped: ["quiet", "idle", "Stopped"],
  lost: ["bad", "failed", "Lost"],
};

/** @param {ClusterNode} node */
function card(node) {
  const facts = [
    node.running !== null &&
      `${counted(node.running, "run")} ${node.state === "lost" ? "cut off" : "going"}`,
    `rota ${node.version}`,
  ];

  return h(
    "section.node.card",
    { "data-key": node.node },
    h("div.title", {}, h("h2", {}, node.node), badge(...BADGES[node.state])),
    h("p.faint", {}, facts.filter(Boolean).join(" · "), " · seen ", when(node.seen)),
    node.labels.length > 0 &&
      h(
        "div.chips",
        {},
        node.labels.map((label) => h("span.chip", {}, label)),
      ),
    node.file_differs &&
      h("p.warn", {}, "Its file differs from that of the node that serves this page."),
  );
}

/** @type {View} */
export const nodesView = {
  period: 2000,

  async load() {
    /** @type {ClusterNode[]} */
    const nodes = await ask("nodes");
    const up = nodes.filter((node) => node.state === "up").length;

    return {
      title: "Nodes",
      content: [
        h(
          "header.heading",
          {},
          h("div", {}, h("h1", {}, "Nodes"), h("p.faint", {}, `${up} of ${nodes.length} up`)),
        ),
        h("div.nodes", {}, nodes.map(card)),
      ],
    };
  },
};
