"use strict";
// Draws the data that the page embeds. Text from the user's files only ever becomes text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const BOX = 22, MOST_STRETCH = 2.2, MARGIN = 14, NAMES = 118, MEMORY_ROW = 62, CHARACTER = 6.7;
const byId = (id) => document.getElementById(id);
const say = (text) => data.words[text] ?? text;
const state = { run: null, finding: null, chosen: [], file: null, lane: 0, stretch: 1 };

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (name === "pipe") node.style.setProperty("--pipe", `var(--${value}, var(--S))`);
    else node.setAttribute(name, value);
  }
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const pipeOf = (event) => state.run.lanes[event.lane].pipe;
const centre = (event) => MARGIN + (event.x + event.width / 2) * state.stretch;
const middle = (event) => event.lane * state.lane + state.lane / 2;
const place = (at) => `${data.files[at.file].name.split("/").at(-1)}:${at.line}`;

// The pipes

function shape(event) {
  const x = centre(event) - event.width / 2, y = middle(event), w = event.width;
  if (event.kind === "work") {
    return [
      svg("rect", { x, y: y - BOX / 2, width: w, height: BOX, rx: 4 }),
      svg("text", { x: x + w / 2, y: y + 4, "text-anchor": "middle" }, event.name),
    ];
  }
  if (event.kind === "barrier" || event.kind === "gap") {
    const [top, bottom] = event.through ?? [event.lane, event.lane];
    const width = event.kind === "gap" ? w : 2;
    return [svg("rect", { x: x + (w - width) / 2, y: top * state.lane + 5, width, height: (bottom - top + 1) * state.lane - 10 })];
  }
  return [svg("path", { d: `M${x} ${y}l${w / 2} -5.5l${w / 2} 5.5l${-w / 2} 5.5z` })];
}

function curve(from, to, gap) {
  const [x1, x2] = [from, to].map(centre);
  const side = Math.sign(to.lane - from.lane);
  const reach = (event) => (event.kind === "work" ? BOX / 2 : 5) + gap;
  if (side === 0) {
    const y = middle(from) - reach(from), top = y - 9;
    return `M${x1} ${y}C${x1} ${top} ${x2} ${top} ${x2} ${middle(to) - reach(to)}`;
  }
  const y1 = middle(from) + side * reach(from), y2 = middle(to) - side * (reach(to) + 1);
  return `M${x1} ${y1}C${x1} ${(y1 + y2) / 2} ${x2} ${(y1 + y2) / 2} ${x2} ${y2}`;
}

function drawLanes() {
  const { lanes, events, edges, marked, race } = state.run;
  state.lane = lanes.length > 7 ? 32 : 54;
  const height = lanes.length * state.lane;
  const end = events.reduce((most, event) => Math.max(most, event.x + event.width), 0);
  const width = Math.max(end + 2 * MARGIN, byId("timeline").clientWidth - NAMES - 1);
  state.stretch = Math.min((width - 2 * MARGIN) / end, MOST_STRETCH);
  const cores = [...new Set(lanes.map((lane) => lane.core))];
  const bands = (across) => lanes.flatMap((lane, row) =>
    cores.indexOf(lane.core) % 2 ? [svg("rect", { class: "band", y: row * state.lane, width: across, height: state.lane })] : []);

  const names = lanes.flatMap((lane, row) => {
    const y = row * state.lane + state.lane / 2 + 4, first = lanes[row - 1]?.core !== lane.core;
    return [
      svg("text", { x: 10, y, class: "faint" }, first ? lane.core : ""),
      svg("text", { x: NAMES - 10, y, "text-anchor": "end", "font-weight": 700, class: "lane" }, lane.pipe),
    ];
  });
  fill(byId("lane-names"), { width: NAMES, height }, []).replaceChildren(...bands(NAMES), ...names);

  const arrow = svg("marker",
    { id: "arrow", viewBox: "0 0 6 6", refX: 5, refY: 3, markerWidth: 5, markerHeight: 5, orient: "auto" },
    svg("path", { d: "M0 0L6 3L0 6z" }));
  const canvas = fill(byId("lanes"), { width, height }, []);
  canvas.replaceChildren(svg("defs", {}, arrow), ...bands(width));
  lanes.forEach((_, row) => {
    const y = row * state.lane + state.lane / 2;
    canvas.append(svg("line", { class: "rail", x1: 0, x2: width, y1: y, y2: y }));
  });
  for (const [from, to, kind] of edges) {
    canvas.append(svg("path", { class: `edge ${kind}`, d: curve(events[from], events[to], 0) }));
  }
  events.forEach((event, index) => {
    const classes = ["event", event.kind, marked.includes(index) ? "marked" : "", event.stuck ? "stuck" : ""];
    event.node = svg("g", { class: classes.join(" "), pipe: pipeOf(event), onclick: () => choose([event]) },
      svg("title", {}, `${event.title}\n${place(event)}`), ...shape(event));
    canvas.append(event.node);
  });
  if (race) canvas.append(svg("path", { class: "race", d: curve(events[race[0]], events[race[1]], 2) }));
}

// Memory

function drawSpace(space, index, width) {
  const touched = state.chosen.slice(0, 2).map((event) => [event, event.bytes.filter((b) => b.space === index)]);
  const x = (address) => (address / space.shown) * width;
  const span = (part, y, height) => ({ x: x(part.low), y, width: Math.max(x(part.high - part.low), 1.5), height });
  const picture = svg("svg", { width, height: MEMORY_ROW },
    svg("text", { y: 13, "font-weight": 700 }, space.name),
    svg("text", { x: width, y: 13, "text-anchor": "end", class: "faint" }, space.caption),
    svg("rect", { class: "space", y: 19, width, height: 38 }));
  for (const block of space.blocks) {
    const room = Math.floor((x(block.high - block.low) - 4) / CHARACTER);
    const label = block.name.length > room ? block.name.slice(0, Math.max(room - 1, 0)) + "…" : block.name;
    picture.append(
      svg("rect", { class: "block", ...span(block, 19, 22), onclick: () => showSource(block) },
        svg("title", {}, `${block.name}: ${block.low}..${block.high}`)),
      svg("text", { x: x(block.low) + 3, y: 34 }, room > 2 ? label : ""));
  }
  touched.forEach(([event, parts], row) => {
    for (const part of parts) {
      picture.append(svg("rect", { class: "bytes", pipe: pipeOf(event), ...span(part, 42 + 7.5 * row, 7) },
        svg("title", {}, part.text)));
    }
  });
  const { clash, race, events } = state.run;
  if (clash?.space === index && race.some((end) => state.chosen.includes(events[end]))) {
    picture.append(svg("rect", { class: "clash", ...span(clash, 19, 38) }));
  }
  return picture;
}

function drawMemory() {
  const width = byId("memory").clientWidth - 20;
  byId("memory").replaceChildren(...state.run.spaces.map((space, index) => drawSpace(space, index, width)));
}

// Source and details

function chooseOnLine(here) {
  choose([here[(here.indexOf(state.chosen[0]) + 1) % here.length]]); // Each click takes the next.
}

function showSource(at) {
  const source = byId("source"), events = state.run?.events ?? [];
  if (state.file !== at.file) {
    state.file = byId("files").value = at.file;
    const running = new Map();
    for (const event of events) {
      for (const step of [event, ...event.stack].filter((step) => step.file === at.file)) {
        running.set(step.line, running.get(step.line) ?? []).get(step.line).push(event);
      }
    }
    source.replaceChildren();
    data.files[at.file].lines.forEach((text, index) => {
      const here = running.get(index + 1);
      const link = here ? { class: "runs", pipe: pipeOf(here[0]), onclick: () => chooseOnLine(here) } : {};
      source.append(html("div", { "data-line": index + 1, ...link }, text));
    });
  }
  for (const row of source.querySelectorAll(".chosen, .marked")) row.classList.remove("chosen", "marked");
  for (const mark of state.finding?.places ?? []) {
    if (mark.file === at.file) source.children[mark.line - 1]?.classList.add("marked");
  }
  const row = source.children[at.line - 1];
  if (!row) return;
  row.classList.add("chosen");
  const offset = row.offsetTop - source.scrollTop;
  if (offset < 0 || offset > source.clientHeight - 30) source.scrollTop = row.offsetTop - source.clientHeight / 2;
}

function describe(event) {
  const link = (at) => html("a", { href: "#source", onclick: (click) => { click.preventDefault(); showSource(at); } }, place(at));
  const lane = state.run.lanes[event.lane];
  return html("div", {},
    html("b", {}, event.title), ` ${lane.core} ${lane.pipe}  `, link(event),
    ...[...new Set(event.bytes.map((part) => part.text)), ...event.remarks].map((text) => html("div", {}, `\u00a0 ${text}`)),
    ...event.stack.map((call) => html("div", { class: "faint" }, `\u00a0 ${say("called from")} `, link(call))));
}

function choose(events) {
  for (const event of state.chosen) event.node.classList.remove("chosen");
  state.chosen = events;
  for (const event of events) event.node.classList.add("chosen");
  byId("details").replaceChildren(...events.map(describe));
  drawMemory();
  if (!events.length) return;
  showSource(events[0]);
  const scroller = byId("scroller"), xs = events.map(centre);
  if (xs.some((x) => x < scroller.scrollLeft + 20 || x > scroller.scrollLeft + scroller.clientWidth - 20)) {
    const fits = Math.abs(xs[0] - xs.at(-1)) < scroller.clientWidth - 120;
    scroller.scrollLeft = (fits ? (xs[0] + xs.at(-1)) / 2 : xs[0]) - scroller.clientWidth / 2;
  }
}

// Choosing what to show

function showRun(index, finding = data.findings.find((found) => found.run === index)) {
  Object.assign(state, { run: data.runs[index], finding, chosen: [], file: null });
  for (const found of data.findings) found.node.setAttribute("aria-pressed", found === finding);
  if (state.run) {
    const { events, marked, note } = state.run;
    byId("runs").value = index;
    byId("note").textContent = note;
    drawLanes();
    const first = events.filter((event) => event.kind === "work").slice(0, 1);
    choose(marked.length ? marked.map((end) => events[end]) : first);
  }
  if (finding || state.file === null) showSource(finding?.places[0] ?? { file: 0, line: 0 });
}

function step(key) {
  const [current] = state.chosen, direction = { ArrowRight: 1, ArrowLeft: -1 }[key.key];
  if (!current || !direction || key.altKey || key.target.tagName === "SELECT") return;
  const lane = state.run.events.filter((event) => event.lane === current.lane);
  choose([lane[lane.indexOf(current) + direction] ?? current]);
  key.preventDefault();
}

for (const node of document.querySelectorAll("[data-say]")) node.textContent = say(node.textContent);
for (const finding of data.findings) {
  const show = () => showRun(finding.run ?? Number(byId("runs").value), finding);
  finding.node = html("button", { class: `finding ${finding.severity}`, onclick: show },
    html("b", { class: "mono" }, finding.heading), ` ${finding.message} `,
    html("span", { class: "faint mono" }, place(finding.places[0])),
    html("span", { class: "more" }, finding.more));
  byId("findings").append(finding.node);
}
fill(byId("runs"), { onchange: (change) => showRun(Number(change.target.value)) },
  data.runs.map((run, value) => html("option", { value }, run.label)));
fill(byId("files"), { onchange: (change) => showSource({ file: Number(change.target.value), line: 0 }) },
  data.files.map((file, value) => html("option", { value }, file.name)));
document.onkeydown = step;
window.onresize = () => state.run && drawMemory();
showRun(0);
