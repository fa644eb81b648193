// The dashboard's other pages. `load` and `render` are also given the name or id in the address.
"use strict";

const runsPage = {
  tab: "#/runs",
  load: () => api("runs", { before: view.before.at(-1), failed: view.onlyFailed }),
  render(runs) {
    const PAGE = 50;
    const turn = (label, before) => h("button.link", { onclick: () => choose({ before }) }, label);
    return [
      h("h1", "Runs"),
      standing.schedules.length > 0 && card("Schedules", null, grid([
        ["What", (plan) => h("span.name", plan.name)],
        ["Next", (plan) => (plan.name === standing.running ? badge("accent", "running") : fromNow(plan.next)), "figure"],
        ["At", (plan) => h("span.soft", clockTime(plan.next)), "figure"],
      ], standing.schedules)),
      card("Run log", h("div.push", choices([[false, "All"], [true, "Failed"]], view.onlyFailed, (onlyFailed) => choose({ onlyFailed, before: [] }))),
        runsGrid(runs, view.onlyFailed ? "No run has failed." : "No runs yet."),
        (view.before.length > 0 || runs.length === PAGE) && h("footer.row",
          view.before.length > 0 && turn("← Newer", view.before.slice(0, -1)),
          runs.length === PAGE && h("div.push", turn("Older →", [...view.before, runs.at(-1).id])))),
    ];
  },
};

const runPage = {
  tab: "#/runs",
  load: (id) => api(`runs/${Number(id)}`),
  render({ run, tables, events }) {
    const written = (table) => table.inserted + table.updated + table.deleted;
    tables.sort((a, b) => byUrgency("outcome")(a, b) || written(b) - written(a) || a.name.localeCompare(b.name));
    return [
      h("div", h("div.row", h("h1", `Run of ${clockTime(run.id)}`), stateBadge(run.outcome)),
        h("p.soft", `${runTitle(run)} · id ${run.id}`)),
      events.length > 0 && card("Errors and events", null,
        eventList(events.sort((a, b) => (b.kind === "error") - (a.kind === "error")).slice(0, view.shown), "", { linked: false }),
        events.length > view.shown && h("footer", `The first ${commas(view.shown)}.`)),
      h("section.card.tiles",
        tile("Took", duration(run.seconds)),
        tile("Tables", commas(run.table_count), `${commas(run.changed_count)} changed, ${commas(run.failed_count)} failed`),
        tile("Inserted", commas(run.inserted)), tile("Updated", commas(run.updated)), tile("Deleted", commas(run.deleted))),
      card("Tables", h("div.push", searchBox("Find a table")),
        longGrid([["Table", (table) => tableName(table.name)], ...TABLE_RUN_COLUMNS], searched(tables), "No tables.")),
    ];
  },
};

function graphNodes(models) {
  const down = new Set(standing.faults.filter((fault) => fault.kind === "source").map((fault) => fault.name));
  const tables = standing.tables.filter((table) => table.state !== "no longer synced").map(({ name, source, state }) => ({
    id: name, label: name, source, state, tone: toneOf(state), href: tableLink(name),
    note: `${models[name]?.kind ?? "copy"} · ${state}`,
    inputs: models[name]?.inputs ?? [],
  }));
  return withSources(tables, (name) => (down.has(name) ? { tone: "bad", note: "source · failing" } : {}));
}

const tablePage = {
  tab: "#/",
  async load(name) {
    const source = standing.byName.get(name)?.source;
    const [history, models] = await Promise.all([api("table", { name, source, hours: view.hours }), api("models")]);
    return { ...history, models };
  },
  render({ runs, events, series, models }, name) {
    const table = standing.byName.get(name);
    if (!table) return h("p.empty", `The warehouse has no table ${name}.`);
    const family = related(graphNodes(models), name);
    return [
      h("div", h("div.row", h("h1", name), stateBadge(table.state)),
        h("p.soft", table.source ? `A copy from ${table.source}` : `A ${models[name]?.kind ?? ""} model`,
          table.target !== name && `, stored as ${table.target}`,
          table.owners.length > 0 && ` · owned by ${table.owners.join(", ")}`)),
      table.error && h("p.banner.bad", withoutName(name, table.error)),
      table.notes.map((note) => h("p.banner.warn", note)),
      h("section.card.tiles",
        tile("Rows", commas(table.rows)),
        tile("Lag", table.lag === null ? "–" : roughly(table.lag)),
        tile("Freshness", table.freshness ? duration(table.freshness) : "not set"),
        tile("Method", runs.find((run) => run.method)?.method ?? "–")),
      chartsOver(series, table.freshness),
      family.length > 2 && card("Dependencies", null, drawGraph(family, name)),
      events.length > 0 && card("Errors and events",
        h("a.link.push", { href: "#/errors", onclick: () => { view.events = { name }; } }, "By day"), eventList(events.slice(0, 6))),
      card("Recent runs", null, grid([
        ["Started", (run) => h("a.name", { href: `#/runs/${run.run_id}` }, clockTime(run.run_id)), "tight"],
        ...TABLE_RUN_COLUMNS], runs, "No runs yet.")),
    ];
  },
};

const errorsPage = {
  tab: "#/errors",
  load: () => api("events", { days: view.days, all: view.allEvents, ...view.events }),
  render({ since, by_day: days, by_kind: kinds, by_name: names, events }) {
    const DAY = 86400e6;
    const noun = view.allEvents ? "event" : "error";
    const tone = view.allEvents ? "warn" : "bad";
    const none = `No ${noun}s in this time.`;
    const toggle = (key, value) => choose({ events: { ...view.events, [key]: view.events[key] === value ? undefined : value } });
    const ranking = (key, counts) => (counts.length
      ? h("div.body", counts.map(({ key: value, count }) =>
        h("button.rank", { "aria-pressed": view.events[key] === value, title: value, onclick: () => toggle(key, value) },
          h("span", value), meter(count / counts[0].count, tone), h("span.figure", commas(count)))))
      : h("p.empty", none));
    const points = days.map(({ key, count }) => ({ at: Date.parse(`${key}T00:00:00Z`) * 1000, day: key, count }));
    const total = points.reduce((sum, point) => sum + (view.events.day && view.events.day !== point.day ? 0 : point.count), 0);
    return [
      h("div.row", h("h1", "Errors"),
        Object.entries(view.events).filter(([, value]) => value).map(([key, value]) =>
          h("button.badge.accent", { title: "Remove this filter", onclick: () => toggle(key, value) }, `${value} ×`)),
        h("div.row.push",
          choices([[false, "Errors"], [true, "All events"]], view.allEvents, (allEvents) => choose({ allEvents })),
          choices([[7, "7d"], [30, "30d"], [90, "90d"], [365, "1y"]], view.days, (chosen) => choose({ days: chosen })))),
      card("By day", h("span.legend.push", "in UTC"), h("div.body",
        chart({ start: since, end: since + view.days * DAY, step: DAY, points }, [{ key: "count", label: `${noun}s`, tone }],
          { utc: true, whenEmpty: none, onpick: (point) => toggle("day", point.day) }))),
      h("div.halves", card("By table or source", null, ranking("name", names)), card("By kind", null, ranking("kind", kinds))),
      card(counted(total, noun), total > view.shown && h("span.legend.push", `the newest ${view.shown}`), eventList(events.slice(0, view.shown), none)),
    ];
  },
};

const graphPage = {
  tab: "#/graph",
  load: () => api("models"),
  render(models) {
    const nodes = graphNodes(models);
    const wanted = view.focus.trim().toLowerCase();
    const found = wanted ? nodes.filter((node) => node.href && node.id.toLowerCase().includes(wanted)).slice(0, 40) : [];
    const near = new Set(found.flatMap((node) => related(nodes, node.id)));
    const tones = [{ label: "ok", tone: "ok" }, { label: "stale or behind", tone: "warn" }, { label: "failed", tone: "bad" }];
    return [
      h("h1", "Graph"),
      card("What is built from what", [legend(tones), searchBox("Focus on a table", "focus")],
        wanted && !found.length ? h("p.empty", "No table has that in its name.")
          : drawGraph(wanted ? nodes.filter((node) => near.has(node)) : folded(nodes), found.length === 1 && found[0].id)),
    ];
  },
};
