// Draws status.json again and again: the verdict and the problems here, and the rest through the other modules.
import { INVISIBLE, ask, byId, count, element, keyText, link, number, show, time, when } from "./dom.js";
import { fleet } from "./fleet.js";
import { lookup } from "./lookup.js";
import { overview } from "./overview.js";

const REFRESH_MS = 2000;

function verdict(kind, text, summary) {
  byId("banner").className = kind;
  show(byId("verdict"), new Text(text));
  show(byId("summary"), new Text(summary));
  document.title = `${text} · Keepwarm`;
}

function problem({ cause, since, runbook, owner }, now) {
  return element("li", "", element("p", "", cause.replace(INVISIBLE, " ")), element("p", "soft",
    owner && `Owner: ${owner} · `, `Since ${since == null ? "an unknown time" : when(since, now)} · `,
    link(`runbook#${runbook.toLowerCase().replaceAll(" ", "-")}`, "What to do")));
}

function draw(status) {
  const problems = status.problemDetails;
  const paused = status.caches.filter((cache) => cache.state === "paused").length;
  verdict(problems.length ? "unhealthy" : "healthy",
    problems.length ? `Not healthy: ${count(problems.length, "problem")}` : "Healthy",
    `${status.namespace}, ${count(status.workers.length, "worker")}${status.mode === "single" ? " with its own broker" : ""}${paused ? `, ${count(paused, "cache")} paused` : ""}, `
    + `as of ${time(status.at, status.at)}`);
  show(byId("problems"), ...problems.map((each) => problem(each, status.at)));
  lookup(status);
  overview(status);
  show(byId("notes"),
    ...(status.sweepHits > 0 ? [element("section", "", element("p", "soft",
      `In the same time, watching has added ${number(status.sweepHits)} to Redis's keyspace_hits and ${number(status.sweepMisses)} to its keyspace_misses. Subtract those for your hit ratio.`))] : []),
    ...status.unknownCaches.map((name) => element("section", "", element("p", "wary",
      "Readers report cache ", keyText(name), ", which is not in a worker's configuration, so it is not kept warm."))));
  show(byId("fleet"), ...fleet(status));
}

let drawnAt;

async function refresh() {
  let answered = false;
  try {
    const status = await ask("status.json", 8000);
    draw(status);
    drawnAt = Date.now();
    answered = true;
  } catch (error) {
    verdict("unknown", [401, 403].includes(error.status) ? "Unknown: this worker wants its token" : "Unknown: this worker does not answer",
      `${error.message}. ${drawnAt ? `What is shown is from ${when(drawnAt, Date.now())}.` : ""}`);
  }
  document.querySelector("main").classList.toggle("old-all", !answered);
  setTimeout(refresh, REFRESH_MS);
}

refresh();
