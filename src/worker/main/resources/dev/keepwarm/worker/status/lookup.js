// The box that explains one key.
import { tablesRead } from "./cache.js";
import { ask, byId, duration, element, keyText, number, show, time } from "./dom.js";

const OLD_MS = 10_000;

// The answer that is shown, and when it came.
let answer;
let latestQuery;

function lifeLeft({ absent, ttlMs, staleWindowMs }) {
  if (absent || ttlMs < 0) return absent ? 'none: "no such row" is cached' : ttlMs === -2 ? "none: Redis has no value" : "no expiry";
  if (ttlMs <= staleWindowMs) return `none: it is stale, and leaves Redis in ${duration(ttlMs)}`;
  return duration(ttlMs - staleWindowMs) + (staleWindowMs ? `, and then stale for ${duration(staleWindowMs)}` : "");
}

function explanation(why) {
  const facts = {
    "TTL left": lifeLeft(why),
    Lock: why.locked ? "held: a load is running" : "free",
    Rate: `${number(why.rate, 3)} reads/s over the planner's memory, or ${number(why.readsPerTtl, 2)} per TTL`,
    "In demand": `${why.inDemand ? "yes" : "no"} (minReadsPerTtl is ${why.minReadsPerTtl})`,
    Owner: `${why.owner ?? "nobody"}, partition ${why.partition}`,
    "Next timer": why.nextTimer ? `${why.nextTimer} at ${new Date(why.nextTimerAt).toLocaleString()}` : "none",
    "Last outcome": why.lastOutcome ?? "none",
    "Last error": why.lastError ?? "none",
  };
  return [
    element("p", "soft", `In cache ${why.cache}, at ${time(why.at, why.at)}`, element("span", "badge aged", "old: look it up again")),
    element("div", "", keyText(why.key), " is ", element("b", "", why.verdict)),
    element("p", "wary", why.hint && `Did you mean another key? Here, ${why.hint}.`),
    element("dl", "facts", ...Object.entries(facts).flatMap(([name, fact]) => [element("dt", "", name), element("dd", "", fact)])),
    tablesRead(why.follow)];
}

function markIfOld() {
  byId("explanation").classList.toggle("old", Boolean(answer) && (Date.now() - answer.at > OLD_MS || answer.cache !== byId("cache").value));
}

// An option keeps its place by name, so that a new cache does not change the choice.
export function lookup(status) {
  const chosen = byId("cache").value;
  show(byId("cache"), ...status.caches.map((cache) => element("option", "", cache.name)));
  if (status.caches.some((cache) => cache.name === chosen)) byId("cache").value = chosen;
}

byId("cache").addEventListener("change", markIfOld);
setInterval(markIfOld, 1000);

byId("lookup").addEventListener("submit", async (event) => {
  event.preventDefault();
  const result = byId("explanation");
  const query = { cache: byId("cache").value, key: byId("key").value };
  answer = null;
  result.replaceChildren("Looking…");
  latestQuery = query;
  const shown = await ask(`explain.json?${new URLSearchParams(query)}`, 30000)
    .then(explanation, (error) => [element("p", "bad", `In cache ${query.cache}: ${error.message}`)]);
  if (query !== latestQuery) return;
  result.replaceChildren(...shown);
  answer = { cache: query.cache, at: Date.now() };
  markIfOld();
});
