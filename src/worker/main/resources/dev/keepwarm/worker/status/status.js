// Draws status.json. Keys are other people's text, so they only ever become text nodes.
"use strict";

const REFRESH_MS = 2000;
const SERIES = 6;
const MAX_KEY = 48;
const UNKNOWN = "unknown";
const INVISIBLE = /(?! )[\p{Cc}\p{Cf}\p{Z}]/gu;

const byId = (id) => document.getElementById(id);
const number = (value, places = 0) => value == null ? UNKNOWN
  : value.toLocaleString("en", { minimumFractionDigits: places, maximumFractionDigits: places });
const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
const duration = (ms) => ms < 1000 ? `${number(Math.max(0, ms))} ms` : ms < 120e3 ? `${number(ms / 1e3)} s`
  : ms < 7200e3 ? `${number(ms / 60e3)} min` : `${number(ms / 3600e3)} h`;
const time = (at, now) => new Date(at).toLocaleString([], now - at < 12 * 3600e3
  ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
const when = (at, now) => `${time(at, now)} (${duration(Math.max(1000, now - at))} ago)`;

function build(made, attributes, children) {
  Object.entries(attributes).forEach(([name, value]) => value && made.setAttribute(name, value));
  made.append(...children.filter((child) => child));
  return made;
}

const element = (name, className, ...children) => build(document.createElement(name), { class: className }, children);
const shape = (name, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
const link = (href, text) => build(document.createElement("a"), { href }, [text]);

// A key that could pass for another is quoted, with what cannot be seen spelt out.
function keyText(key) {
  const letters = [...key];
  const start = letters.slice(0, MAX_KEY).join("");
  const plain = !/["\s]/.test(start) && start.search(INVISIBLE) < 0;
  const shown = plain ? start
    : JSON.stringify(start).replace(INVISIBLE, (letter) => `\\u{${letter.codePointAt(0).toString(16).toUpperCase()}}`);
  return element("span", "key", letters.length > MAX_KEY ? `${shown}… (${count(letters.length, "character")})` : shown);
}

// Each column is a heading and its cells' classes.
function table(columns, rows) {
  const row = (name, cells) => element("tr", "", ...cells.map((cell, i) => element(name, columns[i][1], cell)));
  return element("div", "scroll", element("table", "",
    row("th", columns.map(([heading]) => heading)), ...rows.map((cells) => row("td", cells))));
}

// Changes only what differs, so that scroll positions stay. A table or a line with selected text stays as it is.
function patch(old, made) {
  const selection = getSelection();
  if (old.nodeName !== made.nodeName) {
    old.replaceWith(made);
  } else if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== made.data) old.data = made.data;
  } else if (old.matches(".scroll, p") && !selection.isCollapsed && selection.containsNode(old, true)) {
    old.classList.add("held");
  } else {
    old.getAttributeNames().filter((name) => !made.hasAttribute(name)).forEach((name) => old.removeAttribute(name));
    made.getAttributeNames().forEach((name) => old.setAttribute(name, made.getAttribute(name)));
    show(old, ...made.childNodes);
  }
}

function show(parent, ...children) {
  const before = [...parent.childNodes];
  children.forEach((child, i) => before[i] ? patch(before[i], child) : parent.append(child));
  before.slice(children.length).forEach((child) => child.remove());
}

function verdict(kind, text, summary) {
  byId("banner").className = kind;
  show(byId("verdict"), new Text(text));
  show(byId("summary"), new Text(summary));
  document.title = `${text} · Keepwarm`;
}

function problem({ cause, since, runbook }, now) {
  return element("li", "", element("p", "", cause.replace(INVISIBLE, " ")), element("p", "soft",
    `Since ${since == null ? "an unknown time" : when(since, now)} · `,
    link(`runbook#${runbook.toLowerCase().replaceAll(" ", "-")}`, "What to do")));
}

const figure = (value, label, className = "") =>
  element("div", "", element("b", value == null ? "soft" : className, number(value)), element("span", "soft", label));

function worth(cache, status) {
  const { observed } = cache;
  const saved = observed?.loadsSavedVsCacheAside;
  const period = cache.waitsSaved == null ? "Totals are unknown while Redis is away."
    : `Waits and loads are against a lock alone${status.totalsSince ? `, since ${when(status.totalsSince, status.at)}` : ""}.`;
  return element("div", "",
    element("div", "figures",
      figure((observed ?? cache).waitsSaved, observed ? "waits it would save" : "waits saved"),
      figure((observed ?? cache).loadsAdded, observed ? "loads it would add" : "loads added"),
      figure(cache.inDemand, "keys in demand"),
      !observed && figure(cache.notWarm, cache.failing ? `not warm; ${number(cache.failing)} failing` : "of them not warm",
        cache.notWarm ? "wary" : "")),
    element("p", "soft", period,
      !observed && cache.originCalls != null && ` The fleet has made ${count(cache.originCalls, "call")} to the origin.`,
      observed && ` Against cache-aside it would ${saved < 0 ? "add" : "save"} ${count(Math.abs(saved), "load")}.`,
      observed && !observed.loadTimeKnown && " No event has given a load's time, so the savings are too low."));
}

function renewal(found, now) {
  if (!found) return element("div", "");
  const held = found.bytesHeld == null ? UNKNOWN : `about ${number(Math.ceil(found.bytesHeld / 1000))} kB`;
  const age = found.provenAt == null ? UNKNOWN : duration(Math.max(0, now - found.provenAt));
  return element("p", "", `Loads saved by renewal: ${number(found.loadsSaved)}. Memory held: ${held}. Age of the last proof: ${age}.`);
}

function accuracy(found) {
  if (!found) return element("div", "");
  return element("div", "",
    element("p", "", found.compared === 0 ? "No timed rebuild has replaced a value of the fleet's own yet."
      : `${number(found.changed)} of ${count(found.compared, "timed rebuild")} found a change.`,
    found.advice && ` ${found.advice}.`),
    found.missedInvalidations != null && element("p", found.missedInvalidations ? "bad" : "",
      count(found.missedInvalidations, "missed invalidation"),
      ...found.missedKeys.flatMap((missed, i) => [i ? ", " : ", such as ", keyText(missed.key)])));
}

function hottest(cache, now) {
  const tone = { failing: "bad", shed: "bad", "not warm": "wary", paused: "wary" };
  const age = now - (cache.keysAt ?? now);
  return element("div", "",
    element("h3", "", "Hottest keys",
      !cache.complete && element("span", "badge", "some workers' keys are missing"),
      age > 5000 && element("span", "badge", `${duration(age)} old`)),
    cache.hottest.length === 0 ? element("p", "soft", cache.complete ? "No key is in demand." : "Unknown.") : table(
      [["Key"], [cache.watched ? "Reads/s, at least" : "Reads/s, last minute", "number"], ["State", "number"], ["Load", "number wide"],
        ["Fresh for", "number wide"], ["Next rebuild", "number"]],
      cache.hottest.map((key) => [
        keyText(key.key),
        number(key.recentRate, key.recentRate < 1 ? 2 : key.recentRate < 100 ? 1 : 0),
        element("span", tone[key.state], key.state ?? UNKNOWN),
        key.loadMs == null ? UNKNOWN : duration(key.loadMs),
        key.freshUntil > now ? duration(key.freshUntil - now) : "–",
        cache.state !== "warm" || !key.state ? "–" : key.nextRebuildAt <= now ? "due" : `in ${duration(key.nextRebuildAt - now)}`])));
}

function cacheCard(cache, status) {
  const troubled = status.problemDetails.filter((each) => each.subject === cache.name);
  return element("section", "",
    element("h2", "", `Cache ${cache.name}`,
      cache.state !== "warm" && element("span", "badge", cache.state),
      ...troubled.map((each) => element("span", "badge bad", each.kind.replaceAll("-", " ")))),
    element("p", "soft", `TTL ${cache.ttlMs == null ? UNKNOWN : duration(cache.ttlMs)}, from ${cache.origin ?? UNKNOWN}`,
      cache.redis && `, in Redis ${cache.redis}`, cache.watched && ", by watching Redis", cache.owner && `. Owner: ${cache.owner}`),
    worth(cache, status), renewal(cache.renewal, status.at), accuracy(cache.accuracy), hottest(cache, status.at));
}

function chart(history, short) {
  if (history.length < 2) return element("div", "");
  const first = history[0].at;
  const last = history.at(-1);
  const peak = Math.max(10, ...history.flatMap((sample) => Object.values(sample.records)));
  const groups = Object.keys(last.records);
  const point = (sample, group) =>
    `${600 * (sample.at - first) / (last.at - first)},${98 - 96 * (sample.records[group] ?? 0) / peak}`;
  return element("div", "",
    element("p", "soft", `From 0 to ${count(peak, "record")}, over ${duration(last.at - first)}`),
    shape("svg", { viewBox: "0 0 600 100", preserveAspectRatio: "none", role: "img", "aria-label": "Lag over time" },
      ...groups.map((group, i) =>
        shape("polyline", { class: `series${i % SERIES}`, points: history.map((sample) => point(sample, group)).join(" ") }))),
    element("p", "legend", ...groups.map((group, i) => element("span", `series${i % SERIES}`, `● ${short(group)}`))));
}

// One row for each file and version, with the workers that have it.
function files(workers) {
  const names = [...new Set(workers.flatMap((worker) => worker.files.map((each) => each.file)))].sort();
  const versionOf = (worker, name) => {
    const own = worker.files.find((each) => each.file === name);
    return `${own?.version ?? "none"}${own?.problem ? "; its latest is refused" : ""}`;
  };
  const rows = names.flatMap((name) => [...new Set(workers.map((worker) => versionOf(worker, name)))].map((version) =>
    [name, version, workers.filter((worker) => versionOf(worker, name) === version).map((worker) => worker.name).join(", ")]));
  return rows.length ? [element("h3", "", "Teams' files"), table([["File", "wrap"], ["Version", "wrap"], ["Workers", "wrap"]], rows)] : [];
}

function fleet(status) {
  const short = (name) => name.startsWith(`${status.namespace}.`) ? name.slice(status.namespace.length + 1) : name;
  const asOf = () => status.lagIsOld
    && element("span", "badge", status.lagAt == null ? UNKNOWN : `as of ${when(status.lagAt, status.at)}`);
  const lagTone = (lag) => status.problemDetails.some((each) => each.subject === lag.group) && lag.records ? "bad" : "";
  return [
    element("section", "", element("h2", "", "Consumer lag", asOf()), element("div", status.lagIsOld ? "old" : "",
      chart(status.history, short),
      table([["Group", "wrap wide"], ["Topic", "wrap"], ["Records", "number"], ["Time", "number"]], status.lag.map((lag) => [
        short(lag.group), short(lag.topic),
        element("span", lagTone(lag), number(lag.records) + (lag.unknownPartitions?.length ? " + unknown" : "")),
        element("span", lagTone(lag), lag.seconds == null ? UNKNOWN : lag.seconds < 1 ? "0 s" : duration(lag.seconds * 1000))])))),
    element("section", "",
      element("h2", "", "Origins"),
      table([["Origin"], ["Breaker"], ["Slots held", "number"], ["Backlog", "number"]], status.origins.map((origin) => [
        element("span", "", origin.name, origin.paused && element("span", "badge", "paused")),
        origin.breakersOpen ? element("span", "bad", `open on ${count(origin.breakersOpen, "worker")}`)
          : origin.breakersOpen === 0 ? "closed" : UNKNOWN,
        origin.slotsHeld == null ? UNKNOWN : `${origin.slotsHeld} of ${number(origin.limit)}`,
        number(origin.backlog)])),
      ...status.origins.filter((origin) => origin.limitReason).map((origin) => element("p", "wary",
        `The limit of ${origin.name} is lowered from ${origin.maxConcurrency} to ${origin.limit}: ${origin.limitReason}.`)),
      element("h3", "", "Workers", asOf()),
      table([["Worker"], ["Partitions", "wrap"]], status.workers.map((worker) => [worker.name,
        element("div", "", ...Object.entries(worker.partitions).map(([topic, numbers]) =>
          element("div", "", `${short(topic)}: ${numbers.join(", ")}`)))])),
      ...files(status.workers),
      ...status.departed.map((dead) => element("p", "wary", `${dead.name} died at ${when(dead.at, status.at)}: ${dead.cause}`)))];
}

function draw(status) {
  const problems = status.problemDetails;
  const paused = status.caches.filter((cache) => cache.state === "paused").length;
  verdict(problems.length ? "unhealthy" : "healthy",
    problems.length ? `Not healthy: ${count(problems.length, "problem")}` : "Healthy",
    `${status.namespace}, ${count(status.workers.length, "worker")}${paused ? `, ${count(paused, "cache")} paused` : ""}, `
    + `as of ${time(status.at, status.at)}`);
  show(byId("problems"), ...problems.map((each) => problem(each, status.at)));
  show(byId("cache"), ...status.caches.map((cache) => element("option", "", cache.name)));
  show(byId("caches"), ...status.caches.map((cache) => cacheCard(cache, status)),
    ...(status.sweepHits > 0 ? [element("section", "", element("p", "soft",
      `In the same time, watching has added ${number(status.sweepHits)} to Redis's keyspace_hits and ${number(status.sweepMisses)} to its keyspace_misses. Subtract those for your hit ratio.`))] : []),
    ...status.unknownCaches.map((name) => element("section", "", element("p", "wary",
      "Readers report cache ", keyText(name), ", which is not in a worker's configuration, so it is not kept warm."))));
  show(byId("fleet"), ...fleet(status));
}

async function ask(path, timeoutMs) {
  // Not a relative URL: fetch refuses one on a page whose address holds the token.
  const response = await fetch(new URL(path, location.origin + location.pathname), { signal: AbortSignal.timeout(timeoutMs) });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response.json();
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
    verdict("unknown", "Unknown: this worker does not answer",
      `${error.message}. ${drawnAt ? `What is shown is from ${when(drawnAt, Date.now())}.` : ""}`);
  }
  document.querySelector("main").classList.toggle("old-all", !answered);
  setTimeout(refresh, REFRESH_MS);
}

function explanation(why) {
  const facts = {
    "TTL left": why.absent ? 'none: "no such row" is cached' : why.ttlMs === -2 ? "none: Redis has no value"
      : why.ttlMs === -1 ? "no expiry" : duration(why.ttlMs),
    Lock: why.locked ? "held: a load is running" : "free",
    Rate: `${number(why.rate, 3)} reads/s over the planner's memory, or ${number(why.readsPerTtl, 2)} per TTL`,
    "In demand": `${why.inDemand ? "yes" : "no"} (minReadsPerTtl is ${why.minReadsPerTtl})`,
    Owner: `${why.owner ?? "nobody"}, partition ${why.partition}`,
    "Next timer": why.nextTimer ? `${why.nextTimer} at ${new Date(why.nextTimerAt).toLocaleString()}` : "none",
    "Last outcome": why.lastOutcome ?? "none",
    "Last error": why.lastError ?? "none",
  };
  return [element("p", "", keyText(why.key), " is ", element("b", "", why.verdict)),
    element("dl", "facts", ...Object.entries(facts).flatMap(([name, fact]) => [element("dt", "", name), element("dd", "", fact)]))];
}

byId("lookup").addEventListener("submit", async (event) => {
  event.preventDefault();
  const result = byId("explanation");
  result.replaceChildren("Looking…");
  try {
    const query = new URLSearchParams({ cache: byId("cache").value, key: byId("key").value });
    result.replaceChildren(...explanation(await ask(`explain.json?${query}`, 30000)));
  } catch (error) {
    result.replaceChildren(element("p", "bad", error.message));
  }
});

refresh();
