// The cards of the fleet's lag, origins and workers.
import { UNKNOWN, count, duration, element, number, shape, table, when } from "./dom.js";

const SERIES = 6;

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
    element("p", "legend", ...groups.map((group, i) => element("span", "", element("b", `series${i % SERIES}`, "● "), short(group)))));
}

// One row for each file and version, with the workers that have it.
function files(workers) {
  const names = [...new Set(workers.flatMap((worker) => worker.files.map((each) => each.file)))].sort();
  const versionOf = (worker, name) => {
    const own = worker.files.find((each) => each.file === name);
    return `${own?.version ?? "none"}${own?.problem ? "; its latest is refused" : ""}`;
  };
  const ownerOf = (name) => workers.flatMap((worker) => worker.files).find((each) => each.file === name && each.owner)?.owner ?? "–";
  const rows = names.flatMap((name) => [...new Set(workers.map((worker) => versionOf(worker, name)))].map((version) =>
    [name, ownerOf(name), version, workers.filter((worker) => versionOf(worker, name) === version).map((worker) => worker.name).join(", ")]));
  return rows.length ? [element("h3", "", "Teams' files"), table([["File", "wrap"], ["Owner", "wrap"], ["Version", "wrap"], ["Workers", "wrap"]], rows)] : [];
}

export function fleet(status) {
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
