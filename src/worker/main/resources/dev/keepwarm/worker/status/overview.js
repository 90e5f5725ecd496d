// The table of all caches, and which of them get a card.
import { badges, cacheCard, troubles } from "./cache.js";
import { build, byId, count, element, number, show, table } from "./dom.js";

const CARDS = 4;

const counted = (heading, className, figure) =>
  ({ heading, className, order: (row) => -(figure(row.cache) ?? -Infinity), cell: (row) => number(figure(row.cache)) });
const button = (attributes, text) => build(document.createElement("button"), attributes, [text]);
const severity = ({ cache, kinds }) =>
  (cache.state === "unknown" ? 1e15 : 0) + kinds.length * 1e12 + (cache.failing ?? 0) * 1e3 + (cache.state === "warm" || cache.state === "observe" ? 0 : 1);

// Each column sorts by its order, least first.
const COLUMNS = [
  { heading: "Cache", order: (row) => row.cache.name, cell: (row) => button({ "data-cache": row.cache.name }, row.cache.name) },
  { heading: "Owner", className: "wrap wide", order: (row) => row.cache.owner ?? "~", cell: (row) => row.cache.owner ?? "–" },
  {
    heading: "State", className: "state", order: (row) => -severity(row),
    cell: ({ cache, kinds }) => element("span", "", cache.state === "warm" && !kinds.length && "warm", ...badges(cache, kinds)),
  },
  counted("In demand", "number wide", (cache) => cache.inDemand),
  counted("Not warm", "number wide", (cache) => cache.notWarm),
  counted("Waits saved", "number wide", (cache) => (cache.observed ?? cache).waitsSaved),
  counted("Loads saved", "number wide", (cache) => cache.observed ? Math.max(0, -cache.observed.loadsAdded) : cache.loadsSaved),
  counted("Loads added", "number wide", (cache) => cache.observed ? Math.max(0, cache.observed.loadsAdded) : cache.loadsAdded),
  counted("Origin calls", "number", (cache) => cache.originCalls),
];

let status;
let sorting = { column: 2, sign: 1 };
let chosen;

function compare(first, second) {
  const [one, other] = [first, second].map(COLUMNS[sorting.column].order);
  return one === other ? 0 : sorting.sign * (typeof one === "string" ? one.localeCompare(other, "en", { numeric: true }) : one - other);
}

function draw() {
  const wanted = byId("filter").value.trim().toLowerCase();
  const rows = status.caches.filter((cache) => [cache.name, cache.owner ?? ""].some((text) => text.toLowerCase().includes(wanted)))
    .map((cache) => ({ cache, kinds: troubles(cache, status) })).sort(compare);
  const heading = (column, i) =>
    button({ "data-column": `${i}` }, column.heading + (i !== sorting.column ? "" : sorting.sign > 0 ? " ▾" : " ▴"));
  show(byId("shown"), new Text(`${wanted ? `${number(rows.length)} of ` : ""}${count(status.caches.length, "cache")}`));
  show(byId("overview"), table(COLUMNS.map((column, i) => [heading(column, i), column.className]),
    rows.map((row) => COLUMNS.map((column) => column.cell(row)))));
  const carded = new Set([...status.caches.filter((cache) => cache.name === chosen), ...rows.map((row) => row.cache)]);
  show(byId("caches"), ...[...carded].slice(0, CARDS).map((cache) => cacheCard(cache, status)));
}

export function overview(latest) {
  status = latest;
  draw();
}

byId("filter").addEventListener("input", () => status && draw());
byId("overview").addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.column) {
    const column = Number(dataset.column);
    sorting = { column, sign: column === sorting.column ? -sorting.sign : 1 };
    draw();
  } else if (dataset.cache) {
    chosen = dataset.cache;
    byId("cache").value = chosen;
    byId("cache").dispatchEvent(new Event("change"));
    draw();
    byId("caches").firstChild.scrollIntoView({ block: "nearest" });
  }
});
