// The pieces that several pages of the dashboard show.
"use strict";

/** What the reader has chosen, which outlasts a refresh. */
const view = { hours: 24, search: "", state: "all", shown: 50, onlyFailed: false, before: [], days: 30, events: {}, allEvents: false, focus: "" };
/** The last answer of api/status. */
let standing = null;

const TONES = {
  ok: "ok", synced: "ok", equal: "ok",
  failed: "bad", differs: "bad",
  unchanged: "idle", "never synced": "idle", "no longer synced": "idle",
};
const toneOf = (state) => TONES[state] ?? "warn";
const stateBadge = (state) => badge(toneOf(state), state);
const URGENCY = { bad: 0, warn: 1, ok: 2, idle: 3 };
const byUrgency = (key) => (a, b) => URGENCY[toneOf(a[key])] - URGENCY[toneOf(b[key])];

const roughly = (seconds) => duration(seconds < 60 ? Math.round(seconds) : Math.floor(seconds / 60) * 60);
const secondsAgo = (micros) => Math.max(0, (standing.now - micros) / 1e6);
const ago = (micros) => h("span", { title: clockTime(micros) }, secondsAgo(micros) < 5 ? "just now" : `${roughly(secondsAgo(micros))} ago`);
const fromNow = (micros) => (micros <= standing.now ? "due" : `in ${roughly((micros - standing.now) / 1e6)}`);
const runLink = (id, text) => h("a.link", { href: `#/runs/${id}` }, text);
const change = (count) => (count ? commas(count) : h("span.soft", "0"));
const meter = (share, tone) => h(`span.meter.${tone}`, h("i", { style: { width: `${Math.min(share, 1) * 100}%` } }));
const withoutName = (name, message) => (message.startsWith(`${name}: `) ? message.slice(name.length + 2) : message);

function clockTime(micros) {
  return new Date(micros / 1000).toLocaleString(undefined,
    { year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
}

/** Changes the view, and shows the page again. */
function choose(changes, { reload = true } = {}) {
  Object.assign(view, changes);
  if (reload) refresh();
  else render();
}

function searchBox(placeholder, key = "search") {
  return h("input", {
    type: "search", id: "search", placeholder, "aria-label": placeholder, value: view[key], autocomplete: "off",
    oninput: (event) => choose({ [key]: event.target.value, shown: 50 }, { reload: false }),
  });
}

const searched = (items) => items.filter((item) => item.name.toLowerCase().includes(view.search.trim().toLowerCase()));

/** The first of many rows, with a way to more. */
function longGrid(columns, rows, whenEmpty) {
  return [grid(columns, rows.slice(0, view.shown), whenEmpty),
    rows.length > view.shown && h("footer", `${commas(view.shown)} of ${commas(rows.length)} · `,
      h("button.link", { onclick: () => choose({ shown: view.shown + 200 }, { reload: false }) }, "Show more"))];
}

function chartsOver(series, freshness) {
  const ranges = [[1, "1h"], [24, "24h"], [168, "7d"], [720, "30d"], [8760, "1y"]];
  return [h("div.row", h("h2", "Activity"), h("div.push", choices(ranges, view.hours, (hours) => choose({ hours })))),
    runCharts(series, freshness)];
}

const CHANGE_COLUMNS = [
  ["Inserted", (row) => change(row.inserted), "figure"],
  ["Updated", (row) => change(row.updated), "figure"],
  ["Deleted", (row) => change(row.deleted), "figure"],
];

/** What one table did in one run. */
const TABLE_RUN_COLUMNS = [
  ["Outcome", (row) => stateBadge(row.outcome)],
  ["Method", (row) => h("span.soft", row.method ?? "–"), "tight"],
  ...CHANGE_COLUMNS,
  ["Rows", (row) => commas(row.row_count), "figure"],
  ["Took", (row) => duration(row.seconds), "figure"],
];

const runTitle = (run) => run.schedule ?? (run.batches ? `${run.command}, ${commas(run.batches)} ${run.batches === 1 ? "batch" : "batches"}` : `${run.command}, by command`);

function runsGrid(runs, whenEmpty) {
  return grid([
    ["Started", (run) => h("a.name", { href: `#/runs/${run.id}` }, clockTime(run.id)), "tight"],
    ["Outcome", (run) => stateBadge(run.outcome)],
    ["What", runTitle],
    ["Tables", (run) => [run.failed_count > 0 && h("span.toned.bad", `${commas(run.failed_count)} failed · `),
      `${commas(run.changed_count)} changed`, h("span.soft", ` of ${commas(run.table_count)}`)], "figure"],
    ...CHANGE_COLUMNS,
    ["Took", (run) => duration(run.seconds), "figure"],
  ], runs, whenEmpty);
}

/** A name that is a table's links to it. */
const subject = (name) => (standing.byName.has(name) ? tableName(name) : h("span.name", name));

function eventList(events, whenEmpty, { linked = true } = {}) {
  if (!events.length) return h("p.empty", whenEmpty);
  return events.map((event) => h("div.item",
    badge(event.kind === "error" ? "bad" : "warn", event.sort),
    h("div", subject(event.name),
      event.step && event.step !== event.sort && h("code", `step ${event.step}`),
      event.code && event.code !== event.sort && h("code", `code ${event.code}`),
      h("p", withoutName(event.name, event.message))),
    linked && event.run_id ? runLink(event.run_id, ago(event.at)) : h("span.soft", ago(event.at))));
}
