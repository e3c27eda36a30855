// Builds elements and formats values. A string only ever becomes a text node.

export const byId = (id) => document.getElementById(id);

// h("td.num", …children) makes an element with classes. Empty children are skipped.
export function h(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter(Boolean);

// fill leaves unchanged content alone, so that a selection in it survives a refresh.
export function fill(id, ...children) {
  const target = byId(id);
  const next = target.cloneNode();
  next.append(...present(children));
  if (!next.isEqualNode(target)) target.replaceChildren(...next.childNodes);
}

// table takes columns of [heading, cell of a row, class].
export function table(rows, columns) {
  const cell = (tag, kind, content) => h(kind ? `${tag}.${kind}` : tag, content);
  return h("table",
    h("thead", h("tr", columns.map(([heading, , kind]) => Object.assign(cell("th", kind, heading), { scope: "col" })))),
    h("tbody", rows.map((row) => h("tr", columns.map(([, content, kind]) => cell("td", kind, content(row)))))));
}

export const empty = (...text) => h("p.empty", text);
export const code = (text) => h("code", text);
export const quiet = (...text) => h("span.quiet", text);
export const tag = (tone, ...text) => h(`span.tag.${tone}`, text);

// bar draws parts of [tone, amount] on a scale that ends at full.
export function bar(parts, full) {
  return h("span.bar", parts.filter(([, amount]) => amount > 0).map(([tone, amount]) => {
    const part = h(`i.${tone}`);
    part.style.setProperty("--share", `${(100 * amount) / full}%`);
    return part;
  }));
}

export const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);

// tally adds up counts by a key, and returns [key, count] pairs, largest first.
export function tally(rows, key) {
  const counts = new Map();
  for (const row of rows) counts.set(key(row), (counts.get(key(row)) ?? 0) + row.count);
  return [...counts].sort((a, b) => b[1] - a[1]);
}

export const number = new Intl.NumberFormat("en").format;
export const count = (n) => (n ? number(n) : quiet("–"));
export const words = (name) => name.replaceAll("_", " ");
export const host = (url) => url.replace(/^https?:\/\//, "");
export const clock = (time, timeStyle = "medium") => new Date(time).toLocaleTimeString("en-GB", { timeStyle });
export const date = (time) => new Date(time).toLocaleDateString("en-GB", { dateStyle: "medium" });

export function span(seconds) {
  const units = [[365 * 86400, "year"], [86400, "day"], [3600, "hour"], [60, "minute"]];
  const [size, unit] = units.find(([size]) => seconds >= 2 * size) ?? [1, "second"];
  const n = Math.floor(seconds / size);
  return `${number(n)} ${unit}${n === 1 ? "" : "s"}`;
}
