// Charts over time. `range` is {start, end, step, points}, in microseconds; each point has `at`.
"use strict";

const TIME_STEPS = [0.001, 0.005, 0.01, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800,
  3600, 7200, 10800, 21600, 43200, 86400];

/** A round value that is at least half of `top`. */
function halfOf(top, isTime) {
  const half = top / 2;
  if (isTime) return TIME_STEPS.find((step) => step >= half) ?? Math.ceil(half / 86400) * 86400;
  const power = 10 ** Math.floor(Math.log10(Math.max(half, 1)));
  return Math.ceil([1, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10].find((step) => step * power >= half) * power);
}

/**
 * `series` are {key, label, tone}: stacked bars, or with `line` a line. `limit` draws a threshold,
 * and `onpick` is given the point that is clicked.
 */
function chart(range, series, { line, isTime, limit, utc, onpick, whenEmpty = "No runs in this time." } = {}) {
  const points = range.points.filter((point) => series.some(({ key }) => point[key] !== null));
  if (!points.length) return h("div.chart", h("p.empty", whenEmpty));
  const [LEFT, TOP, BOTTOM] = [46, 8, 22];
  const format = isTime ? duration : compact;
  const sum = (point) => series.reduce((total, { key }) => total + point[key], 0);
  const highest = Math.max(...points.map(sum));
  const showsLimit = limit && limit < highest * 8;
  const top = 2 * halfOf(Math.max(highest, showsLimit ? limit : 0), isTime);
  const byDay = range.end - range.start > 2 * 86400e6;
  const dated = (at, options) => new Date(at / 1000).toLocaleString(undefined, { ...options, timeZone: utc ? "UTC" : undefined });
  const [DAY, HOUR] = [{ month: "short", day: "numeric" }, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }];
  const holder = h("div.chart", { role: "img", "aria-label": `${series.map((each) => each.label).join(", ")}: at most ${format(highest)}` });

  const draw = () => {
    const [width, floor] = [holder.clientWidth, holder.clientHeight - BOTTOM];
    if (width <= LEFT) return;
    const x = (at) => LEFT + ((at - range.start) / (range.end - range.start)) * (width - LEFT);
    const y = (value) => floor - (value / top) * (floor - TOP);
    const slot = x(range.start + range.step) - LEFT;
    const thick = Math.max(1, slot * 0.72);
    const bar = (point, from, to, tone) => svg(`rect.fill.${tone}`,
      { x: x(point.at) + (slot - thick) / 2, y: from, width: thick, height: to - from, rx: Math.min(2, thick / 4) });

    const marks = [];
    if (line) {
      const { key, tone } = series[0];
      const [first, last] = [points[0], points.at(-1)].map((point) => x(point.at) + slot / 2);
      const path = `M${points.map((point) => `${x(point.at) + slot / 2} ${y(point[key])}`).join("L")}`;
      marks.push(svg(`path.under.${tone}`, { d: `${path}V${floor}H${first}z` }), svg(`path.trace.${tone}`, { d: path }),
        svg(`circle.fill.${tone}`, { cx: last, cy: y(points.at(-1)[key]), r: 2.5 }));
    }
    for (const point of points) {
      let below = 0;
      for (const { key, tone } of line ? [] : series.filter((each) => point[each.key] > 0)) {
        marks.push(bar(point, Math.min(y(below + point[key]), floor - 1), y(below), tone));
        below += point[key];
      }
      if (point.failed) marks.push(bar(point, floor + 2, floor + 5, "bad"));
    }

    const cursor = svg("rect.cursor", { y: TOP, height: floor - TOP, width: 0 });
    const tip = h("div.tip", { hidden: "" });
    const nearest = (event) => {
      const across = event.clientX - holder.getBoundingClientRect().left - slot / 2;
      return points.reduce((a, b) => (Math.abs(x(a.at) - across) <= Math.abs(x(b.at) - across) ? a : b));
    };
    const point = (event) => {
      const found = nearest(event);
      filled(cursor, [], [{ x: x(found.at), width: slot }]);
      show(tip, h("b", dated(found.at, range.step >= 86400e6 ? DAY : { ...DAY, ...HOUR })),
        series.map(({ key, label }) => h("div", h("span.soft", `${label} `), isTime ? duration(found[key]) : commas(found[key]))),
        found.failed > 0 && h("div.toned.bad", `${commas(found.failed)} of ${counted(found.runs, "run")} failed`));
      tip.hidden = false;
      tip.style.left = `${x(found.at) > width / 2 ? x(found.at) - tip.offsetWidth - 8 : x(found.at) + slot + 8}px`;
    };
    const leave = () => {
      tip.hidden = true;
      cursor.setAttribute("width", 0);
    };

    const slots = Math.round((range.end - range.start) / range.step);
    const least = slots / Math.max(2, Math.min(Math.floor(width / 80), 8));
    const every = [1, 2, 3, 4, 6, 12, 15, 24, 30, 48, 60].find((count) => count >= least) ?? Math.ceil(least);
    const local = utc ? 0 : new Date().getTimezoneOffset() * 60e6;
    const ticks = Array.from({ length: slots }, (_, index) => range.start + index * range.step)
      .filter((at) => Math.floor((at - local) / range.step) % every === 0 && x(at) + slot / 2 < width - 20);
    show(holder, svg("svg",
      { width, height: floor + BOTTOM, onmousemove: point, onmouseleave: leave },
      onpick && { onclick: (event) => onpick(nearest(event)), style: { cursor: "pointer" } },
      [0, top / 2, top].map((value) => [
        svg("line.rule", { x1: LEFT, x2: width, y1: y(value), y2: y(value) }),
        svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, format(value))]),
      ticks.map((at) => svg("text", { x: x(at) + slot / 2, y: floor + 19, "text-anchor": "middle" }, dated(at, byDay ? DAY : HOUR))),
      cursor, marks,
      showsLimit && svg("line.limit", { x1: LEFT, x2: width, y1: y(limit), y2: y(limit) })), tip);
  };
  new ResizeObserver(draw).observe(holder);
  return holder;
}

const legend = (series) => h("div.row.legend.push", series.map(({ label, tone }) => h("span", h(`i.dot.${tone}`), label)));

/** Rows, duration and lag, side by side. */
function runCharts(range, freshness) {
  const changes = [
    { key: "inserted", label: "inserted", tone: "accent" },
    { key: "updated", label: "updated", tone: "teal" },
    { key: "deleted", label: "deleted", tone: "violet" },
  ];
  const note = (text) => h("span.legend.push", text);
  return h("div.thirds",
    card("Rows", legend(changes), h("div.body", chart(range, changes))),
    card("Duration", note("mean of a run"),
      h("div.body", chart(range, [{ key: "seconds", label: "mean", tone: "accent" }], { line: true, isTime: true }))),
    card("Lag", note("worst, after a run"),
      h("div.body", chart(range, [{ key: "lag", label: "lag", tone: "teal" }], { line: true, isTime: true, limit: freshness }))));
}
