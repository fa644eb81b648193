// Picks the page that the address names, and keeps it current.
"use strict";

const REFRESH_MS = 10000;
let current = null; // {page, argument, data, failure}
let asked = 0;
let timer = null;

async function api(path, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  // A login in the page's own address may not be repeated in a request.
  const response = await fetch(new URL(`api/${path}?${query}`, location.origin + location.pathname));
  const json = await response.json();
  if (!response.ok) throw new Error(`${json.error.message}. ${json.error.hint}`);
  return json;
}

function pageAt([section, argument]) {
  if (section === "runs") return argument ? runPage : runsPage;
  return { tables: tablePage, errors: errorsPage, graph: graphPage }[section] ?? overviewPage;
}

function renderTop(lost) {
  const [done, total] = standing?.progress ?? [];
  const [tone, text] = lost ? ["bad", "Not connected"]
    : standing.running ? ["accent", `Running ${standing.running}${total ? ` · ${commas(done)} of ${commas(total)}` : ""}`]
    : ["ok", "Live"];
  show($("#doing"), h(`i.dot.${tone}`), text);
  if (lost) return;
  const failing = standing.tables.filter((table) => table.state === "failed").length;
  show($("#project"), standing.project);
  document.title = `${failing ? `(${failing}) ` : ""}${standing.project} · martsync`;
}

function render() {
  const { page, argument, data, failure, lost } = current;
  const typing = document.activeElement?.id === "search" ? document.activeElement : null;
  const scrolled = [...document.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  const trouble = standing?.unread ?? failure;
  markTab(page.tab);
  renderTop(lost);
  show($("main"),
    lost ? h("p.banner.bad", "martsync serve does not answer. It may have stopped, and then nothing is being synced.")
      : trouble && h("p.banner.warn", trouble),
    !lost && standing.why_unsent !== "" && h("p.banner.bad", `Alerts cannot be sent: ${standing.why_unsent}`),
    !lost && (data || page.worksWithoutData) && page.render(data, argument));
  document.querySelectorAll(".scroll").forEach((box, index) => { box.scrollLeft = scrolled[index] ?? 0; });
  if (typing) {
    $("#search")?.focus({ preventScroll: true });
    $("#search")?.setSelectionRange(typing.selectionStart, typing.selectionEnd);
  }
}

async function refresh() {
  const turn = ++asked;
  const parts = route();
  const next = { page: pageAt(parts), argument: parts[1] };
  $("main").setAttribute("aria-busy", true);
  try {
    standing = await api("status");
    standing.byName = new Map([...standing.tables].sort(byUrgency("state")).reverse().map((table) => [table.name, table]));
    await next.page.load(next.argument).then((data) => { next.data = data; }, (error) => { next.failure = error.message; });
  } catch {
    next.lost = true;
  }
  if (turn !== asked) return;
  current = next;
  render();
  $("main").removeAttribute("aria-busy");
  refreshLater();
}

/** Not while nobody looks, nor while someone is selecting an error to copy. */
function refreshLater() {
  clearTimeout(timer);
  timer = setTimeout(() => (document.hidden || String(getSelection()) ? refreshLater() : refresh()), REFRESH_MS);
}

addEventListener("hashchange", () => {
  Object.assign(view, { search: "", shown: 50 });
  refresh().then(() => scrollTo(0, 0));
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
refresh();
