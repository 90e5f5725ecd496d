// One cache's card.
import { UNKNOWN, count, duration, element, keyText, number, table, when } from "./dom.js";

// The problems that are about a cache, each by the words of its runbook entry, such as "wrong form".
export const troubles = (cache, status) =>
  status.problemDetails.filter((each) => each.caches.includes(cache.name))
    .map((each) => each.runbook.replace(/^Keepwarm/, "").replace(/(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase());

export const badges = (cache, kinds) => [
  cache.state !== "warm" && element("span", "badge", cache.state), ...kinds.map((kind) => element("span", "badge bad", kind))];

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
      observed ? figure(Math.abs(observed.loadsAdded), `loads it would ${observed.loadsAdded < 0 ? "save" : "add"}`) : figure(cache.loadsSaved, "loads saved"),
      !observed && figure(cache.loadsAdded, "loads added"),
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

const RUNGS = { rows: ["by row", ""], table: ["as a whole table", "wary"], unknown: ["not followed", "wary"] };

export function tablesRead(follow) {
  if (!follow) return element("div", "");
  return element("div", "", element("h3", "", "Tables that it reads"),
    !follow.tables ? element("p", "soft", "Unknown, as no feed has said.") : table(
      [["Table"], ["Followed"], ["Invalidations", "number"]],
      follow.tables.map((each) => [
        each.name,
        element("span", "", element("span", RUNGS[each.rung][1], RUNGS[each.rung][0]), each.why && element("span", "soft", ` (${each.why})`)),
        number(each.invalidations)])));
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
      [["Key"], [cache.watched ? "Reads/s, estimated" : "Reads/s, last minute", "number"], ["State", "number"], ["Load", "number wide"],
        ["Fresh for", "number wide"], ["Next rebuild", "number"]],
      cache.hottest.map((key) => [
        keyText(key.key),
        cache.watched && key.recentRate >= 1 ? "1 or more" : number(key.recentRate, key.recentRate < 1 ? 2 : key.recentRate < 100 ? 1 : 0),
        element("span", tone[key.state], key.state ?? UNKNOWN),
        key.loadMs == null ? UNKNOWN : duration(key.loadMs),
        key.freshUntil > now ? duration(key.freshUntil - now) : "–",
        cache.state !== "warm" || !key.state ? "–" : key.nextRebuildAt <= now ? "due" : `in ${duration(key.nextRebuildAt - now)}`])));
}

export function cacheCard(cache, status) {
  return element("section", "",
    element("h2", "", `Cache ${cache.name}`, ...badges(cache, troubles(cache, status))),
    element("p", "soft", `TTL ${cache.ttlMs == null ? UNKNOWN : duration(cache.ttlMs)}, from ${cache.origin ?? UNKNOWN}`,
      cache.redis && `, in Redis ${cache.redis}`, cache.watched && ", by watching Redis", cache.owner && `. Owner: ${cache.owner}`),
    worth(cache, status), renewal(cache.renewal, status.at), accuracy(cache.accuracy), tablesRead(cache.follow), hottest(cache, status.at));
}
