// The foldable tree. Names reach the page only as text nodes. Nothing recurses, so any depth works.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const { names, children } = data;
const root = children.length - 1;
const ROW = 20;
const MARGIN = 16;
const MOST_MATCHES = 300;

const element = (id) => document.getElementById(id);
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").replaceAll("_", " ").toLowerCase();
const searchable = names.map(plain);

// Children are numbered before their parents.
const parent = children.map(() => -1);
const size = children.map((own) => (own.length ? 0 : 1));
const start = children.map(() => 0);
children.forEach((own, node) => own.forEach((child) => {
  parent[child] = node;
  size[node] += size[child];
}));
// The number of clades strictly within each that have more sources against than for.
const outvoted = children.map(() => 0);
children.forEach((own, node) => own.forEach((child) => {
  outvoted[node] += outvoted[child] + (data.against?.[child] > data.for?.[child]);
}));
const leafAt = [];
for (let node = root; node >= 0; node--) {
  let next = start[node];
  for (const child of children[node]) [start[child], next] = [next, next + size[child]];
  if (size[node] === 1) leafAt[start[node]] = node;
}

let opened = new Set(data.open);
let beforeSearch = null;
let matches = new Set();
let pointedAt = null;

function supportOf(node) {
  return data[element("measure")?.value ?? "support"]?.[node] ?? null;
}

// A node's children, with each weak clade among them replaced by its own.
function shownChildren(node, least) {
  const shown = [];
  const stack = [...children[node]].reverse();
  while (stack.length) {
    const child = stack.pop();
    if (size[child] > 1 && (supportOf(child) ?? 1) < least) {
      for (let k = children[child].length - 1; k >= 0; k--) stack.push(children[child][k]);
    } else {
      shown.push(child);
    }
  }
  return shown;
}

// The nodes in view, each before its children, with their depths and rows.
function layOut() {
  const least = Number(element("least")?.value ?? 0);
  const places = [];
  const stack = [{ node: root, depth: 0, above: null }];
  let rows = 0;
  while (stack.length) {
    const place = stack.pop();
    places.push(place);
    place.open = opened.has(place.node) && size[place.node] > 1;
    if (!place.open) {
      place.first = place.last = rows++;
      continue;
    }
    const run = !least && !opened.has(~place.node) && place.node in data.runs;
    const below = run ? [~place.node, data.runs[place.node]] : shownChildren(place.node, least);
    for (const node of below.reverse()) stack.push({ node, depth: place.depth + 1, above: place });
  }
  for (const place of [...places].reverse()) {
    place.row = (place.first + place.last) / 2;
    if (place.above) {
      place.above.last ??= place.row;
      place.above.first = place.row;
    }
  }
  return { places, rows };
}

function add(to, tag, attributes = {}, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return to.appendChild(made);
}

// ~node stands for the side branches of the run that starts at the node.
function describe(node) {
  const [top, end] = node < 0 ? [~node, data.runs[~node]] : [node, null];
  const [gapAt, gap] = end === null ? [0, 0] : [start[end], size[end]];
  const items = size[top] - gap;
  const number = Math.min(items, 6);
  const some = Array.from({ length: number }, (_, k) => {
    const rank = start[top] + Math.floor(((k + 0.5) * items) / number);
    return names[leafAt[rank < gapAt ? rank : rank + gap]];
  });
  const what = node < 0 ? "on side branches" : "items";
  return `${items.toLocaleString("en")} ${what}: ${some.join(", ")}${items > number ? ", …" : ""}`;
}

function openAbove(node) {
  for (let above = parent[node]; above >= 0; above = parent[above]) {
    opened.add(above);
    const end = data.runs[above];
    const aside = start[node] < start[end] || start[node] >= start[end] + size[end];
    if (aside) openRun(above);
  }
}

function openRun(top) {
  opened.add(~top);
  for (let node = parent[data.runs[top]]; node !== top; node = parent[node]) opened.add(node);
}

function drawNode(svg, { node, open, row, above }, x, y, roomy) {
  const group = add(svg, "g", { transform: `translate(${x} ${y})`, "data-node": node });
  if (size[node] === 1) {
    group.classList.add("item");
    group.classList.toggle("match", matches.has(node));
    add(group, "text", { class: "label", x: 5 }, names[node]);
    return;
  }
  const support = supportOf(node);
  const [pro, contra] = [data.for?.[node] ?? null, data.against?.[node]];
  const colour = pro === 0 && contra ? data.unbacked
    : data.colours.find(([least]) => support !== null && support >= least)?.[1] ?? "#8a919b";
  const number = support > 0.99 && support < 1 ? ">0.99" : support?.toFixed(2);
  const votes = pro === null ? "" : `${pro} for, ${contra} against`;
  group.setAttribute("class", open ? "clade" : node < 0 ? "clade folded run" : "clade folded");
  group.setAttribute("role", "button");
  group.setAttribute("tabindex", 0);
  group.setAttribute("aria-expanded", open);
  add(group, "title", {}, [describe(node), number && `support ${number}`, votes].filter(Boolean).join("\n"));
  group.classList.toggle("match", node === pointedAt);
  add(group, "circle", { r: 9, fill: "transparent", style: "stroke: none" });
  add(group, "circle", { r: open ? 4 : 6, fill: node < 0 ? "none" : colour });
  const label = votes ? `${pro}:${contra}` : number;
  if (label && roomy) add(group, "text", { class: "number", x: -5, y: row > above?.row ? 7 : -7 }, label);
  if (open) return;
  const within = node < 0 ? outvoted[~node] - outvoted[data.runs[~node]] : outvoted[node];
  const text = add(group, "text", { class: "label", x: 10 }, `▸ ${describe(node)}`);
  if (!within) return;
  const [head, ...tail] = text.textContent.split(": ");
  text.textContent = `${head} `;
  add(text, "tspan", { class: "warning" }, `(${within} outvoted)`);
  text.append(`: ${tail.join(": ")}`);
}

function draw() {
  const view = element("view");
  element("about-transfer").hidden = element("measure")?.value !== "transfer";
  const { places, rows } = layOut();
  const deepest = places.reduce((most, place) => Math.max(most, place.depth), 1);
  const narrowest = deepest > 200 ? 3 : data.for ? 50 : 8; // counts need room
  const step = Math.max(narrowest, Math.min(44, (view.clientWidth * 0.45) / deepest));
  const x = (depth) => MARGIN + depth * step;
  const y = (row) => MARGIN + row * ROW;
  const svg = add(document.createDocumentFragment(), "svg", { height: y(rows - 1) + MARGIN });
  const lines = places.map(({ depth, row, first, last, above }) =>
    `M${x(depth)} ${y(first)}V${y(last)}${above ? `M${x(depth - 1)} ${y(row)}H${x(depth)}` : ""}`);
  add(svg, "path", { d: lines.join("") });
  for (const place of places) drawNode(svg, place, x(place.depth), y(place.row), step >= 28);
  const { scrollTop, scrollLeft } = view;
  view.replaceChildren(svg);
  svg.setAttribute("width", Math.ceil(svg.getBBox().width) + 2 * MARGIN);
  view.scrollTo(scrollLeft, scrollTop);
}

function toggle(event) {
  const clade = event.target.closest(".clade");
  if (!clade || (event.type === "keydown" && event.key !== "Enter" && event.key !== " ")) return;
  event.preventDefault();
  const node = Number(clade.dataset.node);
  const before = clade.getBoundingClientRect().top;
  if (node < 0) openRun(~node);
  else if (opened.delete(node)) opened.delete(~node);
  else opened.add(node);
  draw();
  const again = element("view").querySelector(`[data-node="${node < 0 ? ~node : node}"]`);
  element("view").scrollTop += again.getBoundingClientRect().top - before;
  if (event.type === "keydown") again.focus({ preventScroll: true });
}

function search() {
  const wanted = plain(element("search").value.trim());
  const found = wanted ? leafAt.filter((leaf) => searchable[leaf].includes(wanted)) : [];
  const best = found.find((leaf) => searchable[leaf] === wanted) ?? found[0];
  beforeSearch ??= opened;
  opened = new Set(beforeSearch);
  if (!wanted) beforeSearch = null;
  matches = new Set(found);
  if (found.length) [best, ...found.slice(0, MOST_MATCHES)].forEach(openAbove);
  const more = found.length > MOST_MATCHES ? `; the first ${MOST_MATCHES} are unfolded` : "";
  element("found").textContent = wanted ? `${found.length.toLocaleString("en")} found${more}` : "";
  draw();
  if (found.length) centre(best);
}

function centre(node) {
  const view = element("view");
  const [frame, box] = [view, view.querySelector(`[data-node="${node}"]`)].map((e) => e.getBoundingClientRect());
  const visible = Math.min(frame.bottom, window.innerHeight) - Math.max(frame.top, 0);
  view.scrollBy(box.left - frame.left - frame.width / 2, box.top - Math.max(frame.top, 0) - visible / 2);
}

function reset(nodes) {
  [opened, beforeSearch] = [new Set(nodes), null];
  draw();
}

if (data.support) {
  data.colours.forEach(([least, colour], k) => {
    const key = element("legend").appendChild(document.createElement("span"));
    key.appendChild(document.createElement("i")).style.background = colour;
    const above = data.colours[k - 1]?.[0];
    key.append(k === 0 ? `support ${least} or more` : least ? `${least} to ${above}` : `under ${above}`);
  });
}
if (data.for) {
  const key = element("legend").appendChild(document.createElement("span"));
  key.appendChild(document.createElement("i")).style.background = data.unbacked;
  key.append("sources against, and none for");
  element("legend").append("A folded row tells how many clades in it are outvoted, with more against than for.");
}
for (const button of document.querySelectorAll("[data-show]")) {
  button.addEventListener("click", () => {
    pointedAt = Number(button.dataset.show);
    if (element("least")) element("least").value = element("least-shown").value = 0;
    for (let above = parent[pointedAt]; above >= 0; above = parent[above]) opened.add(above).add(~above);
    draw();
    element("tree").scrollIntoView();
    centre(pointedAt);
  });
}
element("view").addEventListener("click", toggle);
element("view").addEventListener("keydown", toggle);
element("search").addEventListener("input", search);
element("unfold").addEventListener("click", () => reset([...children.keys()].flatMap((node) => [node, ~node])));
element("fold").addEventListener("click", () => reset(data.open));
element("measure")?.addEventListener("change", draw);
element("least")?.addEventListener("input", () => {
  element("least-shown").value = element("least").value;
  draw();
});
draw();
