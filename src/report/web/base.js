// What the dashboard and the dictionary share. Pages are built from nodes, never from markup, so a
// name or an error can only ever be text.
"use strict";

function filled(element, classes, parts) {
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const part of parts.flat(Infinity)) {
    if (part === null || part === undefined || part === false) continue;
    if (part instanceof Node || typeof part !== "object") {
      element.append(part);
      continue;
    }
    for (const [key, value] of Object.entries(part)) {
      if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
      else if (key === "style") Object.assign(element.style, value);
      else if (value !== null && value !== undefined) element.setAttribute(key, value);
    }
  }
  return element;
}

/** h("a.link", {href}, "text", node, [more]): an element, its attributes and its children. */
function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElement(tag), classes, parts);
}

function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

function show(element, ...parts) {
  element.replaceChildren();
  return filled(element, [], parts);
}

const $ = (selector) => document.querySelector(selector);
const commas = (number) => (number === null ? "–" : number.toLocaleString("en-US"));
const counted = (count, noun) => `${commas(count)} ${noun}${count === 1 ? "" : "s"}`;
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 }).format;
const tableLink = (name) => `#/tables/${encodeURIComponent(name)}`;

function duration(seconds) {
  if (seconds === null) return "–";
  if (seconds === 0) return "0s";
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 10) return `${+seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  for (const [big, unit, small, part] of [[86400, "d", 3600, "h"], [3600, "h", 60, "m"], [60, "m", 1, "s"]]) {
    const rest = Math.floor((whole % big) / small);
    if (whole >= big) return `${Math.floor(whole / big)}${unit}${rest ? ` ${rest}${part}` : ""}`;
  }
  return `${whole}s`;
}

/** The parts of the address after "#/", decoded. */
function route() {
  try {
    return location.hash.slice(2).split("/").map(decodeURIComponent);
  } catch {
    return [""];
  }
}

function tableName(name) {
  const dot = name.indexOf(".") + 1;
  return h("a.name", { href: tableLink(name) }, h("span.soft", name.slice(0, dot)), name.slice(dot));
}

const badge = (tone, text) => h(`span.badge.${tone}`, text);
const card = (title, tools, ...body) => h("section.card", h("header", h("h2", title), tools), body);
const tile = (label, value, note) => h("div.tile", h("span", label), h("b", value), note && h("small", { title: note }, note));

/** `options` are [value, label] pairs. */
function choices(options, chosen, choose) {
  return h("div.choices", options.map(([value, label]) =>
    h("button", { "aria-pressed": value === chosen, onclick: () => choose(value) }, label)));
}

/** Each column is [heading, cell of a row, class]. */
function grid(columns, rows, whenEmpty) {
  if (!rows.length) return h("p.empty", whenEmpty);
  const cell = (tag, kind, content) => h(kind ? `${tag}.${kind}` : tag, content);
  return h("div.scroll", h("table",
    h("thead", h("tr", columns.map(([heading, , kind]) => cell("th", kind, heading)))),
    h("tbody", rows.map((row) => h("tr", columns.map(([, content, kind]) => cell("td", kind, content(row))))))));
}

function markTab(href) {
  for (const tab of document.querySelectorAll(".top nav a")) {
    if (tab.getAttribute("href") === href) tab.setAttribute("aria-current", "page");
    else tab.removeAttribute("aria-current");
  }
}

// The theme follows the system until the button is pressed. Storage may be barred.
{
  const root = document.documentElement;
  const withStorage = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  };
  root.dataset.theme = withStorage((storage) => storage.getItem("martsync-theme")) ?? "";
  addEventListener("DOMContentLoaded", () => filled($("#theme"), [], [
    svg("svg", { width: 16, height: 16, viewBox: "0 0 16 16" },
      svg("circle", { cx: 8, cy: 8, r: 6.5, fill: "none", stroke: "currentColor", "stroke-width": 1.5 }),
      svg("path", { d: "M8 1.5a6.5 6.5 0 0 1 0 13z", fill: "currentColor" })),
    {
      onclick() {
        const dark = root.dataset.theme
          ? root.dataset.theme === "dark"
          : matchMedia("(prefers-color-scheme: dark)").matches;
        root.dataset.theme = dark ? "light" : "dark";
        withStorage((storage) => storage.setItem("martsync-theme", root.dataset.theme));
      },
    },
  ]));
}
