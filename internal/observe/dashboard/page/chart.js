// Verdicts over time: totals, stacked columns, and the same figures as a table.
import { byId, clock, count, empty, fill, h, number, span, sum, table } from "./dom.js";

const series = [
  ["served", "Agents served"],
  ["refused", "Refused"],
  ["would_refuse", "Would refuse"],
  ["unavailable", "No policy in force"],
  ["visitors", "Visitors"],
];

// ceiling returns a round number at or above n whose half is whole.
function ceiling(n) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n, 1)));
  return [10, 12, 16, 20, 30, 40, 60, 80, 100].map((tenths) => (tenths * unit) / 10).find((top) => top >= n && top % 2 === 0);
}

export function drawVerdicts(status) {
  const timeline = status.timelines[byId("range").querySelector(":checked").value];
  const step = timeline.step_seconds;
  const buckets = timeline.buckets.map((bucket, i) => ({
    ...bucket,
    label: clock(Date.parse(timeline.start) + i * step * 1000, step < 60 ? "medium" : "short"),
  }));
  const total = (key) => sum(buckets, (bucket) => bucket[key]);
  const period = span(step * buckets.length);

  fill("totals", series.map(([key, name]) => h(`div.${key}`,
    h("dt", name), h("dd", number(total(key))), h("dd.quiet", `${number(status.totals[key])} since start`))));

  const drawn = series.filter(([key]) => key !== "visitors" || byId("with-visitors").checked);
  fill("chart", columns(buckets, drawn, step, period));
  byId("chart").setAttribute("aria-label",
    `Verdicts in the last ${period}. ${series.map(([key, name]) => `${name}: ${number(total(key))}`).join(". ")}.`);

  fill("chart-unit", `Requests per ${span(step)}`);

  const busy = buckets.filter((bucket) => series.some(([key]) => bucket[key])).reverse();
  fill("chart-table", busy.length
    ? table(busy, [["From", (bucket) => bucket.label], ...series.map(([key, name]) => [name, (bucket) => count(bucket[key]), "num"])])
    : empty(`No requests in the last ${period}.`));
}

function columns(buckets, drawn, step, period) {
  const peak = Math.max(...buckets.map((bucket) => sum(drawn, ([key]) => bucket[key])));
  const top = ceiling(peak);
  const column = (bucket) => {
    const parts = drawn.filter(([key]) => bucket[key]);
    const stack = h("div", parts.map(([key]) => {
      const part = h(`i.${key}`);
      part.style.setProperty("--share", `${(100 * bucket[key]) / top}%`);
      return part;
    }));
    stack.title = [`${span(step)} from ${bucket.label}`, ...parts.map(([key, name]) => `${name}: ${number(bucket[key])}`)].join("\n");
    return stack;
  };
  const compact = new Intl.NumberFormat("en", { notation: "compact" }).format;
  return [
    h("div.y-axis", [top, top / 2, 0].map((n) => h("span", compact(n)))),
    h("div.plot", peak ? buckets.map(column) : empty(`No ${drawn.length < series.length ? "agents" : "requests"} in the last ${period}.`)),
    h("div.x-axis", [0, 1, 2, 3].map((quarter) => h("span", buckets[(quarter * buckets.length) / 4].label)), h("span", "now")),
  ];
}
