// The data dictionary: one page, whose data stands in its own script element.
"use strict";

const dictionary = JSON.parse($("#data").textContent);
const tables = dictionary.tables.sort((a, b) => a.name.localeCompare(b.name));
const byName = new Map(tables.map((table) => [table.name, table]));
const MOST = 100;

const kindTone = (kind) => ({ copy: "teal", dimension: "violet", calendar: "violet" }[kind] ?? "accent");
const kindBadge = (table) => badge(kindTone(table.kind), table.kind);
const columnLink = (table, column) => `${tableLink(table)}/${encodeURIComponent(column)}`;
const dated = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });
const described = (text) => text || h("span.soft", "–");

const nodes = withSources(tables.map((table) => ({
  id: table.name, label: table.name, source: table.source, inputs: table.inputs, href: tableLink(table.name),
  note: `${table.kind} · ${counted(table.columns.length, "column")}`, tone: kindTone(table.kind),
})), () => ({}));
for (const name of new Set(tables.flatMap((table) => table.inputs))) {
  if (!byName.has(name)) nodes.push({ id: name, label: name, note: "not made by martsync", tone: "idle", inputs: [] });
}

/** One step of a column's lineage. */
function step(link) {
  const text = [h("span.soft", link.source ? `${link.source}: ${link.table}.` : `${link.table}.`), link.column];
  return [!link.source && byName.has(link.table) ? h("a", { href: columnLink(link.table, link.column) }, text) : text,
    link.way !== "copied" && h("span.way", link.way), link.mask && badge("warn", link.mask)];
}

const underived = (column) => column.not_derived && h("div.toned.warn", `Not derived: ${column.not_derived}.`);

/** Every step back from a column. A column that is met again is not followed again. */
function steps(column, seen = new Set()) {
  if (seen.has(column) || !(column.from.length || column.not_derived)) return null;
  seen.add(column);
  return h("ul", column.from.map((link) => {
    const before = !link.source && byName.get(link.table)?.columns.find((each) => each.name === link.column);
    return h("li", step(link), before && steps(before, seen));
  }), column.not_derived && h("li", underived(column)));
}

function originCell(table, column, isOpen) {
  const note = column.note && h("div.soft", column.note);
  if (table.source || !column.from.length) {
    return [column.from.map((link) => h("div", step({ ...link, mask: null }))), underived(column), note];
  }
  // The column's ends show at once, and the steps between on request.
  const ends = column.origins.length ? column.origins : column.from;
  return h("details", { open: isOpen ? "" : null },
    h("summary", step(ends[0]), ends.length > 1 && h("span.way", `+${ends.length - 1}`), !column.origins_complete && badge("warn", "in part")),
    steps(column));
}

function columnBadges(column) {
  return [column.key && badge("accent", "key"),
    column.mask && badge("warn", column.mask.always ? column.mask.with : `${column.mask.with}, some rows`)];
}

function tablePage(table, asked) {
  const family = related(nodes, table.name);
  const key = table.columns.filter((column) => column.key).map((column) => column.name);
  const usedBy = tables.filter((other) => other.inputs.includes(table.name));
  const usesOf = (column) => usedBy.flatMap((other) => other.columns
    .filter((each) => each.from.some((link) => !link.source && link.table === table.name && link.column === column.name))
    .map((each) => h("div", step({ table: other.name, column: each.name, way: "copied" }))));
  return [
    h("div", h("div.row", h("h1", table.name), kindBadge(table), table.state === "no longer synced" && badge("warn", table.state)),
      table.target !== table.name && h("p.soft", `Stored as ${table.target}`),
      table.description && h("p.lead", table.description)),
    h("section.card.tiles",
      tile("Rows", commas(table.rows), table.last_success && `as of ${dated(table.last_success)}`),
      tile("Key", key.join(", ") || "none"),
      tile("Freshness", table.freshness_seconds ? `within ${duration(table.freshness_seconds)}` : "not set"),
      tile(table.owners.length > 1 ? "Owners" : "Owner", table.owners.join(", ") || "not set")),
    card(counted(table.columns.length, "column"), null, grid([
      ["Column", (column) => [h(column.name === asked ? "span.name.asked" : "span.name", column.name), columnBadges(column)], "tight"],
      ["Type", (column) => h("code.soft", column.type.toLowerCase()), "tight"],
      ["Description", (column) => described(column.description), "prose"],
      ["Comes from", (column) => originCell(table, column, column.name === asked), "origin"],
      ...(usedBy.length ? [["Goes to", usesOf, "origin"]] : []),
    ], table.columns, "It has not been built yet."),
    table.left_out.length > 0 && h("footer", `Left out of the copy: ${table.left_out.join(", ")}`)),
    family.length > 2 && card("Lineage", null, drawGraph(family, table.name)),
  ];
}

function tableList(listed, mark = (text) => text) {
  return [grid([
    ["Table", (table) => h("a.name", { href: tableLink(table.name) }, mark(table.name)), "tight"],
    ["Kind", kindBadge],
    ["Description", (table) => described(table.description && mark(table.description)), "prose"],
    ["Owner", (table) => h("span.soft", mark(table.owners.join(", ")))],
    ["Rows", (table) => commas(table.rows), "figure"],
  ], listed.slice(0, MOST), "No tables."),
  listed.length > MOST && h("footer", `${MOST} of ${commas(listed.length)}. Search for the others, or see the list beside.`)];
}

function homePage() {
  const columns = tables.flatMap((table) => table.columns);
  const models = tables.filter((table) => !table.source);
  const share = columns.length ? Math.round((100 * columns.filter((column) => column.description).length) / columns.length) : 0;
  return [
    h("div", h("h1", dictionary.project), h("p.soft", `What the warehouse held on ${dated(dictionary.made_at)}, and where it came from.`),
      dictionary.sources_not_read.length > 0 && h("p.toned.warn", `The comments of ${dictionary.sources_not_read.join(", ")} could not be read.`)),
    h("section.card.tiles",
      tile("Copies", commas(tables.length - models.length)), tile("Models", commas(models.length)),
      tile("Columns", commas(columns.length)), tile("Described", `${share}%`),
      tile("Masked", commas(columns.filter((column) => column.mask).length))),
    models.length > 0 && card("Models", null, tableList(models)),
    card("Copies", null, tableList(tables.filter((table) => table.source).sort((a, b) => !a.description - !b.description))),
  ];
}

/** Finds what has every word, in its name, its description or its other facts. */
function searchPage(query) {
  const words = query.toLowerCase().split(/\s+/);
  const has = (text) => words.every((word) => text.toLowerCase().includes(word));
  const pattern = new RegExp(`(${words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})`, "i");
  const mark = (text) => text.split(pattern).map((part, index) => (index % 2 ? h("mark", part) : part));
  const about = (table) => `${table.name} ${table.description} ${table.owners.join(" ")}`;
  const own = (column) => `${column.name} ${column.description} ${column.mask?.with ?? ""}`.toLowerCase();
  const found = tables.filter((table) => has(about(table))).sort((a, b) => has(b.name) - has(a.name));
  const columns = tables.flatMap((table) => table.columns
    .filter((column) => words.some((word) => own(column).includes(word)) && has(`${table.name} ${own(column)}`))
    .map((column) => ({ table, column })))
    .sort((a, b) => has(b.column.name) - has(a.column.name));
  if (!found.length && !columns.length) return h("p.empty", `Nothing matches “${query}”.`);
  return [
    found.length > 0 && card(counted(found.length, "table"), null, tableList(found, mark)),
    columns.length > 0 && card(counted(columns.length, "column"), null, grid([
      ["Column", ({ table, column }) => [h("a.name", { href: columnLink(table.name, column.name) },
        h("span.soft", `${table.name}.`), mark(column.name)), columnBadges(column)], "tight"],
      ["Type", ({ column }) => h("code.soft", column.type.toLowerCase()), "tight"],
      ["Description", ({ column }) => described(column.description && mark(column.description)), "prose"],
    ], columns.slice(0, MOST)), columns.length > MOST && h("footer", `The first ${MOST}. Add a word to narrow them.`)),
  ];
}

function sidebar() {
  const groups = Map.groupBy(tables, (table) => table.name.split(".")[0]);
  return [...groups].map(([name, group]) => h("details", { open: tables.length <= 40 ? "" : null },
    h("summary", name, h("span.soft", commas(group.length))),
    group.map((table) => h("a", { href: tableLink(table.name), title: table.name }, table.name.slice(name.length + 1)))));
}

function render() {
  const [section, name, column] = route();
  const query = $("#search").value.trim();
  const table = section === "tables" && byName.get(name);
  markTab(section === "lineage" ? "#/lineage" : "#/");
  document.title = `${table ? table.name : dictionary.project} · Data dictionary`;
  show($("main"), query ? searchPage(query)
    : table ? tablePage(table, column)
    : section === "lineage" ? [h("h1", "Lineage"), card("What is built from what", null, drawGraph(folded(nodes)))]
    : homePage());
  $("aside [aria-current]")?.removeAttribute("aria-current");
  const entry = table && [...document.querySelectorAll("aside a")].find((link) => link.title === name);
  if (entry) {
    entry.setAttribute("aria-current", "page");
    entry.parentElement.open = true;
    entry.scrollIntoView({ block: "nearest" });
  }
  scrollTo(0, 0);
  $(".asked")?.scrollIntoView({ block: "center" });
}

function leaveSearch() {
  $("#search").value = "";
  render();
}

show($("#project"), dictionary.project);
show($("aside"), sidebar());
$("#search").addEventListener("input", render);
addEventListener("hashchange", leaveSearch);
// A result may be the page that is open already.
addEventListener("click", (event) => event.target.closest("a")?.getAttribute("href") === (location.hash || "#/") && leaveSearch());
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== $("#search")) {
    event.preventDefault();
    $("#search").focus();
  }
});
render();
