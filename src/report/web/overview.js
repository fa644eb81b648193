// The first page: is all well, and if not, why?
"use strict";

/** What needs attention. Tables that fail for one reason are one item. */
function troubles() {
  const items = standing.faults.filter((fault) => !fault.in_status).map((fault) => ({
    tone: "bad", label: fault.kind, title: h("span.name", fault.what), why: `${fault.why.replace(/\.$/, "")}. ${fault.to_do}`, fault, tables: [],
  }));
  const faults = new Map(standing.faults.filter((fault) => fault.in_status && fault.kind !== "stale").map((fault) => [fault.name, fault]));
  const shared = new Map();
  for (const table of standing.tables.filter((each) => URGENCY[toneOf(each.state)] < URGENCY.ok).sort(byUrgency("state"))) {
    const fault = faults.get(table.name);
    const why = table.error ? withoutName(table.name, table.error) : table.notes[0] ?? table.state;
    let item = (!fault && table.error && items.find((each) => each.fault?.kind === "source" && each.fault.name === table.source)) || shared.get(why);
    if (!item) {
      item = { tone: toneOf(table.state), label: fault && fault.kind !== "table" ? fault.kind : table.state, why, fault, tables: [] };
      shared.set(why, item);
      items.push(item);
    }
    item.tables.push(table);
  }
  return items;
}

function troubleItem({ tone, label, title, why, fault, tables }) {
  const NAMED = 3;
  const names = [tables.slice(0, NAMED).map((table, index) => [index > 0 && ", ", tableName(table.name)]),
    tables.length > NAMED && h("span.soft", ` and ${commas(tables.length - NAMED)} more`)];
  const staleness = tables.length === 1
    ? `${roughly(tables[0].lag)} old, and its freshness is ${duration(tables[0].freshness)}.`
    : `Older than their freshness; the oldest is ${roughly(Math.max(...tables.map((table) => table.lag)))} old.`;
  return h("div.item", badge(tone, label),
    h("div", title ? [title, tables.length > 0 && h("span.soft", ` · ${counted(tables.length, "table")} behind`)] : names,
      h("p", label === "stale" ? staleness : why)),
    fault?.run_id ? runLink(fault.run_id, `for ${roughly(secondsAgo(fault.at))}`) : h("span"));
}

function verdict(items, live) {
  const affected = items.reduce((sum, item) => sum + item.tables.length, 0);
  const tone = items.some((item) => item.tone === "bad") ? "bad" : items.length || standing.unread ? "warn" : live.length ? "ok" : "idle";
  const title = affected ? `${commas(affected)} of ${counted(live.length, "table")} ${affected === 1 ? "needs" : "need"} attention`
    : items.length ? `${counted(items.length, "fault")} to look at`
    : standing.unread ? "The warehouse cannot be read"
    : live.length ? `${live.length === 1 ? "The table is" : `All ${commas(live.length)} tables are`} healthy`
    : "Nothing has been synced yet";
  return h(`div.verdict.${tone}`, h("i", { ok: "✓", idle: "…" }[tone] ?? "!"),
    h("div", h("h1", title), h("p.soft", standing.warehouse, !standing.has_alerts && " · no alerts are set up")));
}

function summary(live, recent) {
  const next = [...standing.schedules].sort((a, b) => a.next - b.next)[0];
  const last = recent?.runs[0];
  const oldest = live.reduce((worst, table) => (table.lag > (worst?.lag ?? -1) ? table : worst), null);
  const points = recent?.series.points ?? [];
  const sum = (key) => points.reduce((total, point) => total + point[key], 0);
  const period = duration(view.hours * 3600).replace(/^1d$/, "24h");
  return h("section.card.tiles",
    tile("Rows", compact(live.reduce((total, table) => total + table.rows, 0)), `in ${counted(live.length, "table")}`),
    tile("Greatest lag", oldest ? roughly(oldest.lag) : "–", oldest?.name),
    tile(`Runs in ${period}`, commas(sum("runs")), sum("failed") ? `${commas(sum("failed"))} failed` : "none failed"),
    tile("Last run", last ? h("a", { href: `#/runs/${last.id}` }, ago(last.id)) : "–", last && `${last.outcome}, in ${duration(last.seconds)}`),
    tile("Next run", next ? fromNow(next.next) : "–", next?.name ?? "no schedules"));
}

/** Every table as one cell, where there are too many to read down a list. */
function healthMap(live) {
  const groups = Map.groupBy(live, (table) => table.source || "models");
  return card("Health", legend([{ label: "ok", tone: "ok" }, { label: "stale or behind", tone: "warn" }, { label: "failed", tone: "bad" }]),
    h("div.body.map", [...groups].map(([name, tables]) => [
      h("span", name, h("span.soft", ` ${commas(tables.length)}`)),
      h("div", tables.map((table) => h(`a.${toneOf(table.state)}`,
        { href: tableLink(table.name), title: `${table.name}: ${table.state}`, tabindex: -1 })))])));
}

function runStrip(table, recent) {
  const LOOKS = { s: ["ok", "changed"], u: ["ok.u", "unchanged"], f: ["bad", "failed"], "-": ["idle", "not in this run"] };
  return h("div.strip", [...(recent?.outcomes[table.name] ?? "")].map((letter, index) =>
    h(`a.${LOOKS[letter][0]}`, { href: `#/runs/${recent.runs.at(-1 - index).id}`, title: LOOKS[letter][1], tabindex: -1 })));
}

function freshnessCell({ lag, freshness }) {
  if (lag === null || !freshness) return h("span.soft", "–");
  return [meter(lag / freshness, lag > freshness ? "warn" : "ok"), h("span.soft", duration(freshness))];
}

function tablesCard(recent) {
  const counts = Map.groupBy([...standing.tables].sort(byUrgency("state")), (table) => table.state);
  const states = [["all", "All"], ...[...counts].map(([state, tables]) => [state, `${state} ${commas(tables.length)}`])];
  const state = counts.has(view.state) ? view.state : "all";
  return card("Tables",
    [counts.size > 1 && choices(states, state, (chosen) => choose({ state: chosen, shown: 50 }, { reload: false })),
      h("div.push", searchBox("Find a table"))],
    longGrid([
      ["Table", (table) => tableName(table.name)],
      ["State", (table) => stateBadge(table.state)],
      ["Recent runs", (table) => runStrip(table, recent)],
      ["Rows", (table) => commas(table.rows), "figure"],
      ["Lag", (table) => (table.lag === null ? "–" : roughly(table.lag)), "figure"],
      ["Freshness", freshnessCell, "tight.apart"],
    ], searched(counts.get(state) ?? [...counts.values()].flat()), view.search ? "No table has that in its name." : "No tables yet."));
}

const overviewPage = {
  tab: "#/",
  load: () => api("recent", { hours: view.hours }),
  worksWithoutData: true,
  render(recent) {
    const LISTED = 8;
    const live = standing.tables.filter((table) => table.state !== "no longer synced");
    const items = troubles();
    return [
      verdict(items, live),
      items.length > 0 && card("Needs attention", h("a.link.push", { href: "#/errors" }, "All errors"),
        items.slice(0, LISTED).map(troubleItem),
        items.length > LISTED && h("footer", `And ${commas(items.length - LISTED)} more, in the list of tables below.`)),
      summary(live, recent),
      live.length > 30 && healthMap(live),
      recent && chartsOver(recent.series),
      tablesCard(recent),
    ];
  },
};
