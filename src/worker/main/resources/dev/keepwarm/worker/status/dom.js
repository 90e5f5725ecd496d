// Formats figures, and builds and updates elements. Keys are other people's text, so they only ever become text nodes.
const KEY_END = 22;

export const UNKNOWN = "unknown";
export const INVISIBLE = /(?! )[\p{Cc}\p{Cf}\p{Z}]|(?<=\p{M}{2})\p{M}/gu;

export const byId = (id) => document.getElementById(id);
export const number = (value, places = 0) => value == null ? UNKNOWN
  : value.toLocaleString("en", { minimumFractionDigits: places, maximumFractionDigits: places });
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const duration = (ms) => ms < 1000 ? `${number(Math.max(0, ms))} ms` : ms < 120e3 ? `${number(ms / 1e3)} s`
  : ms < 7200e3 ? `${number(ms / 60e3)} min` : `${number(ms / 3600e3)} h`;
export const time = (at, now) => new Date(at).toLocaleString([], now - at < 12 * 3600e3
  ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
export const when = (at, now) => `${time(at, now)} (${duration(Math.max(1000, now - at))} ago)`;

export function build(made, attributes, children) {
  Object.entries(attributes).forEach(([name, value]) => value && made.setAttribute(name, value));
  made.append(...children.filter((child) => child));
  return made;
}

export const element = (name, className, ...children) => build(document.createElement(name), { class: className }, children);
export const shape = (name, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
export const link = (href, text) => build(document.createElement("a"), { href }, [text]);

// Text that could pass for other text is quoted, with what cannot be seen spelt out.
const spelt = (text) => !/["\s]/.test(text) && text.search(INVISIBLE) < 0 ? text
  : JSON.stringify(text).replace(INVISIBLE, (letter) => `\\u{${letter.codePointAt(0).toString(16).toUpperCase()}}`);

const checksum = (letters) =>
  letters.reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 65521, 0).toString(16).padStart(4, "0");

// A long key shows its ends and a checksum, and opens to its whole text, which one click selects.
export function keyText(key) {
  const letters = [...key];
  if (letters.length <= 2 * KEY_END + 4) return element("span", "key", spelt(key));
  const ends = spelt(`${letters.slice(0, KEY_END).join("")}…${letters.slice(-KEY_END).join("")}`);
  return element("details", "",
    element("summary", "", element("span", "key", ends), element("span", "soft", ` (${count(letters.length, "character")}) #${checksum(letters)}`)),
    element("span", "key whole", key));
}

// Each column is a heading and its cells' classes.
export function table(columns, rows) {
  const row = (name, cells) => element("tr", "", ...cells.map((cell, i) => element(name, columns[i][1], cell)));
  return element("div", "scroll", element("table", "",
    row("th", columns.map(([heading]) => heading)), ...rows.map((cells) => row("td", cells))));
}

// Changes only what differs, so that scroll positions and open keys stay. In a card, a table or a line with selected text stays as it is.
function patch(old, made) {
  const selection = getSelection();
  if (old.nodeName !== made.nodeName) {
    old.replaceWith(made);
  } else if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== made.data) old.data = made.data;
  } else if (old.matches(".cards :is(.scroll, p)") && !selection.isCollapsed && selection.containsNode(old, true)) {
    old.classList.add("held");
  } else {
    old.getAttributeNames().filter((name) => name !== "open" && !made.hasAttribute(name)).forEach((name) => old.removeAttribute(name));
    made.getAttributeNames().filter((name) => old.getAttribute(name) !== made.getAttribute(name))
      .forEach((name) => old.setAttribute(name, made.getAttribute(name)));
    show(old, ...made.childNodes);
  }
}

export function show(parent, ...children) {
  const before = [...parent.childNodes];
  children.forEach((child, i) => before[i] ? patch(before[i], child) : parent.append(child));
  before.slice(children.length).forEach((child) => child.remove());
}

export async function ask(path, timeoutMs) {
  // Not a relative URL: fetch refuses one on a page whose address holds the token.
  const response = await fetch(new URL(path, location.origin + location.pathname), { signal: AbortSignal.timeout(timeoutMs) })
    .catch((error) => {
      throw new Error(error.name === "TimeoutError" ? `No answer came within ${duration(timeoutMs)}` : "The worker cannot be reached");
    });
  // Anything but the worker's own plain words, such as a proxy's page, is not shown.
  const isPlain = response.status !== 500 && response.headers.get("Content-Type")?.startsWith("text/plain");
  if (!response.ok) {
    throw Object.assign(new Error(isPlain ? (await response.text()).trim() : `The answer was HTTP ${response.status}`), { status: response.status });
  }
  return response.json().catch(() => { throw new Error("The answer was not the worker's"); });
}
