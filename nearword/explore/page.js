"use strict";
const select = (selector) => document.querySelector(selector);
const map = JSON.parse(select("#data").textContent);
const canvas = select("canvas"), pen = canvas.getContext("2d"), tip = select("#tip");
const LINE = 14, CELL = 4, LONGEST = 32, SPARSE = 600;
const reach = (axis) => axis.reduce((most, value) => Math.max(most, Math.abs(value)), 1e-3);
const [reachX, reachY] = [reach(map.x), reach(map.y)];
const hiddenEntries = new Set();
let view = { x: 0, y: 0, zoom: 1 }; // the middle of the canvas, in the map's units
let width, height, scale, visible = [], found = null, hovered, dragged = null, scheduled = false;

const screenX = (row) => width / 2 + (map.x[row] - view.x) * scale;
const screenY = (row) => height / 2 - (map.y[row] - view.y) * scale;
const isShown = (row) => !hiddenEntries.has(map.entries[row]);
const isFound = (row) => !found || found.has(row);

function redraw() {
  if (!scheduled) requestAnimationFrame(draw);
  scheduled = true;
}

function draw() {
  scheduled = false;
  [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  pen.scale(devicePixelRatio, devicePixelRatio);
  scale = view.zoom * Math.min((0.44 * width) / reachX, (0.46 * height) / reachY);
  const within = (place, end) => place >= 0 && place <= end;
  visible = map.order.filter(
    (row) => isShown(row) && within(screenX(row), width) && within(screenY(row), height),
  );
  const radius = Math.min(3.5, Math.max(1.2, 130 / Math.sqrt(visible.length)));
  drawEdges(map.edges.filter((edge) => edge.every(isShown)), "#8892a050");
  drawEdges(map.edges.filter((edge) => edge.includes(hovered)), "#1c2128");
  for (const row of visible) {
    pen.globalAlpha = isFound(row) ? 1 : 0.12;
    pen.fillStyle = map.colours[map.entries[row]];
    pen.beginPath();
    pen.arc(screenX(row), screenY(row), row === hovered ? radius + 3 : radius, 0, 2 * Math.PI);
    pen.fill();
  }
  pen.globalAlpha = 1;
  drawLabels(visible.filter(isFound), radius);
}

function drawEdges(edges, colour) {
  pen.strokeStyle = colour;
  pen.beginPath();
  for (const [from, to] of edges) {
    pen.moveTo(screenX(from), screenY(from));
    pen.lineTo(screenX(to), screenY(to));
  }
  pen.stroke();
}

// In order, each label takes the first free place beside its dot, on a coarse grid.
function drawLabels(rows, radius) {
  const taken = new Set(), crowded = rows.length > SPARSE, margin = crowded ? 3 * LINE : 0;
  const cells = (left, top, wide, high) => {
    const covered = [];
    for (let x = Math.floor(left / CELL); x < (left + wide) / CELL; x++)
      for (let y = Math.floor(top / CELL); y < (top + high) / CELL; y++) covered.push(x * 8192 + y);
    return covered;
  };
  const take = (...box) => cells(...box).forEach((cell) => taken.add(cell));
  if (!crowded) rows.forEach((row) => take(screenX(row) - 1, screenY(row) - 1, 2, 2));
  Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle", lineWidth: 3 });
  Object.assign(pen, { fillStyle: "#1c2128", strokeStyle: "#ffffffd0", lineJoin: "round" });
  for (const row of rows.slice(0, 1000)) {
    const letters = [...map.labels[row]], x = screenX(row), y = screenY(row), gap = radius + 2;
    const text = letters.length > LONGEST ? letters.slice(0, LONGEST - 1).join("") + "…" : map.labels[row];
    const wide = pen.measureText(text).width;
    const places = [
      [x + gap, y - LINE / 2], [x - gap - wide, y - LINE / 2],
      [x - wide / 2, y - gap - LINE], [x - wide / 2, y + gap],
    ];
    const isFree = ([left, top]) =>
      left >= 0 && left + wide <= width && !cells(left, top, wide, LINE).some((cell) => taken.has(cell));
    const [left, top] = places.find(isFree) ?? [];
    if (left === undefined) continue;
    take(left - margin, top - margin, wide + 2 * margin, LINE + 2 * margin);
    pen.strokeText(text, left, top + LINE / 2);
    pen.fillText(text, left, top + LINE / 2);
  }
}

function zoom(factor, x = width / 2, y = height / 2) {
  factor = Math.min(Math.max(view.zoom * factor, 0.5), 1e4) / view.zoom;
  view.x += ((x - width / 2) / scale) * (1 - 1 / factor);
  view.y -= ((y - height / 2) / scale) * (1 - 1 / factor);
  view.zoom *= factor;
  scale *= factor;
  redraw();
}

function hover({ offsetX, offsetY, clientX, clientY }) {
  let nearest, least = 14;
  for (const row of visible) {
    const distance = Math.hypot(screenX(row) - offsetX, screenY(row) - offsetY);
    if (distance < least) [nearest, least] = [row, distance];
  }
  if (nearest !== hovered) redraw();
  hovered = nearest;
  tip.hidden = hovered === undefined;
  const lines = [map.labels, map.ids, map.groups].map((column) => column?.[hovered]);
  tip.textContent = lines.filter(Boolean).join("\n");
  tip.style.left = `${Math.max(0, Math.min(clientX + 12, innerWidth - tip.offsetWidth))}px`;
  tip.style.top = `${Math.max(0, Math.min(clientY + 12, innerHeight - tip.offsetHeight))}px`;
}

canvas.onwheel = (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.offsetX, event.offsetY);
};
canvas.onpointerdown = (event) => {
  canvas.setPointerCapture(event.pointerId);
  dragged = event;
  hover(event);
};
canvas.onpointermove = (event) => {
  if (!dragged) return hover(event);
  view.x -= (event.clientX - dragged.clientX) / scale;
  view.y += (event.clientY - dragged.clientY) / scale;
  [dragged, tip.hidden] = [event, true];
  redraw();
};
canvas.onpointerup = canvas.onpointercancel = () => (dragged = null);
canvas.onpointerleave = (event) => (tip.hidden ||= event.pointerType === "mouse");
select("#in").onclick = () => zoom(1.6);
select("#out").onclick = () => zoom(1 / 1.6);
select("#reset").onclick = () => {
  view = { x: 0, y: 0, zoom: 1 };
  redraw();
};
select("input").oninput = (event) => {
  const wanted = event.target.value.trim().toLowerCase();
  const matches = (row) => `${map.labels[row]}\n${map.ids?.[row] ?? ""}`.toLowerCase().includes(wanted);
  found = wanted ? new Set(map.order.filter(matches)) : null;
  select("output").textContent = found ? `${found.size} found` : "";
  redraw();
};
map.names.forEach((name, entry) => {
  const label = document.createElement("label"), box = document.createElement("input");
  Object.assign(box, { type: "checkbox", checked: true });
  box.style.accentColor = map.colours[entry];
  box.onchange = () => {
    hiddenEntries[box.checked ? "delete" : "add"](entry);
    redraw();
  };
  label.append(box, " ", name);
  select("#legend").append(label);
});
onresize = redraw;
draw();
