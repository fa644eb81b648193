// The dependency graph, drawn left to right. A node is {id, label, note, tone, href, inputs}.
"use strict";

/** The nodes that `id` is built from, those built from it, and itself. */
function related(nodes, id) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const reach = (next) => {
    const found = new Set([id]);
    for (const each of found) next(each).forEach((other) => found.add(other));
    return found;
  };
  const above = reach((each) => byId.get(each)?.inputs ?? []);
  const below = reach((each) => nodes.filter((node) => node.inputs.includes(each)).map((node) => node.id));
  return nodes.filter((node) => above.has(node.id) || below.has(node.id));
}

/** Where a source has many copies that feed nothing, one node stands for those of each tone. */
function folded(nodes) {
  const MOST = 6;
  const used = new Set(nodes.flatMap((node) => node.inputs));
  const groups = new Map();
  for (const node of nodes.filter((each) => each.isCopy && !used.has(each.id))) {
    const key = `${node.inputs[0]} ${node.tone}`;
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(node);
  }
  const big = [...groups].filter(([, group]) => group.length > MOST);
  const hidden = new Set(big.flatMap(([, group]) => group));
  return nodes.filter((node) => !hidden.has(node)).concat(big.map(([id, group]) => ({
    id,
    label: counted(group.length, "table"),
    note: group[0].state ? `${group[0].state} · feed no model` : "feed no model",
    tone: group[0].tone,
    inputs: group[0].inputs,
  })));
}

/** Gives each node a column and a row, near the rows of its neighbours. */
function laidOut(nodes) {
  const places = new Map(nodes.map((node) => [node.id, { node, before: [], after: [] }]));
  for (const place of places.values()) {
    place.before = place.node.inputs.map((id) => places.get(id)).filter(Boolean);
  }
  const columnOf = (place) => {
    if (place.column === undefined) {
      place.column = 0; // Ends a cycle.
      place.column = Math.max(-1, ...place.before.map(columnOf)) + 1;
    }
    return place.column;
  };
  const columns = [];
  for (const place of places.values()) (columns[columnOf(place)] ??= []).push(place);
  // An edge that crosses a column gets a row there, so that it passes behind no box.
  for (const place of places.values()) {
    place.before = place.before.map((input) => {
      let from = input;
      while (from.column < place.column - 1) {
        if (!from.onward) {
          from.onward = { column: from.column + 1, before: [from], after: [] };
          columns[from.column + 1].push(from.onward);
          from.after.push(from.onward);
        }
        from = from.onward;
      }
      from.after.push(place);
      return from;
    });
  }
  columns.forEach((column) => column.forEach((place, row) => { place.row = row; }));
  const height = Math.max(...columns.map((column) => column.length));

  const settle = (column, side) => {
    for (const place of column) {
      const near = place[side];
      place.wish = near.length ? near.reduce((sum, other) => sum + other.row, 0) / near.length : place.row;
    }
    column.sort((a, b) => a.wish - b.wish);
    // Rows are pushed apart downwards, moved back up by the mean push, and kept within the height.
    let last = -Infinity;
    for (const place of column) last = place.row = Math.max(place.wish, last + 1);
    const push = column.reduce((sum, place) => sum + place.row - place.wish, 0) / column.length;
    column.forEach((place, index) => {
      place.row = Math.min(Math.max(place.row - push, index), height - column.length + index);
    });
  };
  for (let pass = 0; pass < 3; ++pass) {
    [...columns].reverse().forEach((column) => column && settle(column, "after"));
    columns.forEach((column) => settle(column, "before"));
  }
  if (columns[0]) settle(columns[0], "after");
  return { places: [...places.values()], width: columns.length, height };
}

function drawGraph(nodes, chosen) {
  const [WIDE, HIGH, ACROSS, DOWN, EDGE, LETTERS] = [192, 44, 240, 56, 4, 20];
  if (!nodes.length) return h("p.empty", "No tables yet.");
  const { places, width, height } = laidOut(nodes);
  const x = (place) => EDGE + place.column * ACROSS;
  const y = (place) => EDGE + place.row * DOWN;
  const cut = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
  const edges = [];
  for (const place of places) {
    place.edges ??= [];
    for (const input of place.before) {
      let [path, to, from] = [`M${x(place)} ${y(place) + HIGH / 2}`, place, input];
      for (; ; [to, from] = [from, from.before[0]]) {
        const [right, level] = [x(from) + WIDE, y(from) + HIGH / 2];
        const middle = (right + x(to)) / 2;
        path += `C${middle} ${y(to) + HIGH / 2} ${middle} ${level} ${right} ${level}`;
        if (from.node) break;
        path += `H${x(from)}`;
      }
      const edge = svg(from.node.tone === "bad" ? "path.bad" : "path", { d: path });
      [edges, place.edges, (from.edges ??= [])].forEach((list) => list.push(edge));
    }
  }
  const boxes = places.map((place) => {
    const { id, label, note, tone, href } = place.node;
    // A long name gives its schema to the line below.
    const dot = label.length > LETTERS ? label.indexOf(".") : -1;
    const light = (on) => () => place.edges.forEach((edge) => edge.classList.toggle("lit", on));
    return svg(`${href ? "a" : "g"}.${tone}${id === chosen ? ".chosen" : ""}`,
      { href, transform: `translate(${x(place)} ${y(place)})`, onmouseenter: light(true), onmouseleave: light(false) },
      svg("title", label),
      svg("rect.box", { width: WIDE, height: HIGH, rx: 8 }),
      svg("circle", { cx: 14, cy: 15.5, r: 3.5 }),
      svg("text", { x: 25, y: 20 }, cut(label.slice(dot + 1), LETTERS)),
      svg("text.soft", { x: 25, y: 35 }, cut(dot < 0 ? note : `${label.slice(0, dot)} · ${note}`, LETTERS + 6)));
  });
  const [w, high] = [(width - 1) * ACROSS + WIDE + 2 * EDGE, (height - 1) * DOWN + HIGH + 2 * EDGE];
  // It shrinks a little to fit, and scrolls rather than shrink more.
  return h("div.body.scroll", svg("svg.graph",
    { viewBox: `0 0 ${w} ${high}`, style: { width: `clamp(${w * 0.72}px, 100%, ${w}px)` } }, edges, boxes));
}

/** A node for each source that a table of `nodes` names as `source`. */
function withSources(nodes, describe) {
  const copies = nodes.filter((node) => node.source);
  for (const node of copies) Object.assign(node, { isCopy: true, inputs: [`source ${node.source}`] });
  return [...new Set(copies.map((node) => node.source))]
    .map((name) => ({ id: `source ${name}`, label: name, note: "source", tone: "idle", inputs: [], ...describe(name) }))
    .concat(nodes);
}
