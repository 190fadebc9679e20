// Connects the controls to the figures' signals. Users' text only ever goes into textContent.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const views = {};

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function showTooltip(handler, event, item, value) {
  const tip = byId("tooltip");
  tip.hidden = !value;
  if (!value) return;
  const facts = (value.kept ?? []).map((text, i) => text && `${data.columns[i]}: ${text}`);
  for (const [i, { name, key }] of value.groups ? views.map.signal("colourings").entries() : []) {
    if (name !== "nothing" && !data.columns.includes(name)) facts.push(`${name} ${key[value.groups[i]].label}`);
  }
  if (value.forms?.length) facts.push(`also ${value.forms.join(", ")}`);
  const lines = facts.filter(Boolean).map((text) => element("small", text));
  tip.replaceChildren(element("b", value.name), element("span", value.text ?? ""), ...lines);
  tip.style.left = tip.style.top = "0";
  const place = (at, size, room) => `${Math.max(0, at + size + 24 < room ? at + 14 : at - size - 14)}px`;
  const [width, height] = [tip.offsetWidth, tip.offsetHeight];
  tip.style.left = place(event.clientX, width, innerWidth);
  tip.style.top = place(event.clientY, height, innerHeight);
}

async function draw(name) {
  // Thousands of points are too many for SVG.
  const renderer = /^(map|discriminant|similarity)/.test(name) ? "canvas" : "svg";
  const spec = name === "map" ? { ...data.figures.map, width: mapWidth() } : data.figures[name];
  const options = { mode: "vega", renderer, tooltip: showTooltip, actions: false, defaultStyle: false, hover: false };
  const { view } = await vegaEmbed(byId(name), spec, options);
  views[name] = view;
  const buttons = Object.assign(element("div", ""), { className: "save" });
  for (const format of ["png", "svg"]) {
    buttons.appendChild(element("button", `Save ${format.toUpperCase()}`)).onclick = async () => {
      const href = await view.toImageURL(format, format === "png" ? 2 : 1);
      Object.assign(element("a", ""), { href, download: `${name}.${format}` }).click();
    };
  }
  byId(name).after(buttons);
}

function mapWidth() {
  const { left, right } = data.figures.map.padding;
  return Math.max(560, byId("map").clientWidth - left - right);
}

// Vega must finish one change before it is given the next.
let settled = Promise.resolve();
function queue(change) {
  settled = settled.then(change).catch(console.error);
}

async function chooseDimension(button) {
  for (const each of byId("dimension-list").children) each.setAttribute("aria-pressed", each === button);
  for (const [side, id] of ["positive-end", "negative-end"].entries()) {
    const lines = data.poles[button.value][side].map(([value, name, snippet]) => {
      const line = Object.assign(element("p", ` ${snippet}`), { title: snippet });
      line.prepend(element("small", value.toPrecision(2).replace("-", "−")), element("b", name));
      return line;
    });
    byId(id).replaceChildren(...(lines.length ? lines : [element("p", "None lies on this side.")]));
  }
  await views.loadings.signal("dimension", Number(button.value)).runAsync();
}

async function levels(across, up) {
  const packed = data.grids[`${Math.min(across, up)},${Math.max(across, up)}`];
  if (!packed) return [];
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return Array.from(new Uint8Array(await new Response(stream).arrayBuffer()));
}

const fold = (text) => text.normalize("NFKC").toLowerCase();

// For documents and then terms: those with exactly this name or spelling, or else those that contain it.
function matches(query) {
  const points = data.figures.map.data[0].values;
  const names = (point) => [point.name, ...(point.forms ?? [])].map(fold);
  return [0, 1].map((term) => {
    const kind = points.filter((point) => point.term === term);
    const exact = kind.filter((point) => names(point).includes(query));
    return exact.length ? exact : kind.filter((point) => fold(term ? point.name : `${point.name} ${point.text}`).includes(query));
  });
}

function describe(hits) {
  const nouns = [views.map.signal("noun").slice(0, -1), "term"];
  const counts = hits.map(({ length }, i) => `${length.toLocaleString("en")} ${nouns[i]}${length === 1 ? "" : "s"}`);
  const limit = data.partial.includes(true) ? " Only what is drawn was searched: lsa-dask search and similar reach the rest." : "";
  return `Found ${counts.join(" and ")}.${limit}`;
}

async function updateMap(changed) {
  const map = views.map;
  const query = fold(byId("find").value.trim());
  const hits = query ? matches(query) : [[], []];
  const inView = () => hits.some((kind, term) => kind.length && byId("show").value !== (term ? "documents" : "terms"));
  if (changed === "find" && !inView() && hits.some((kind) => kind.length)) byId("show").value = "both";
  byId("status").textContent = query ? describe(hits) : "";
  if (changed === "find" || changed === "show") {
    // The dot keeps a name such as "constructor" from meaning something to JavaScript.
    const found = hits.map((kind) => Object.fromEntries(kind.map((point) => [`${point.name}.`, true])));
    map.signal("found", inView() ? found : null);
  }
  if (changed === "across" || changed === "up") {
    const other = changed === "up" ? "across" : "up";
    if (byId(other).value === byId(changed).value) byId(other).value = map.signal(changed);
    const [across, up] = [Number(byId("across").value), Number(byId("up").value)];
    const grid = await levels(across, up);
    map.signal("across", across).signal("up", up).signal("levels", grid);
  }
  map.signal("show", byId("show").value).signal("colour", Number(byId("colour").value));
  await map.signal("sample", byId("sample")?.checked ?? true).runAsync();
}

for (const name of Object.keys(data.figures)) queue(() => draw(name));
// The first dimension with two ends says more than one that only measures typicality.
const opening = Math.max(0, data.poles.findIndex((ends) => ends.every((end) => end.length)));
queue(() => chooseDimension(byId("dimension-list").children[opening]));
queue(() => (document.body.dataset.ready = Math.round(performance.now())));

for (const button of byId("dimension-list").children) button.onclick = () => queue(() => chooseDimension(button));
const waiting = new Set();
byId("controls").oninput = ({ target: { id } }) => {
  if (waiting.has(id)) return; // keys typed during one redraw need only one more
  waiting.add(id);
  queue(() => waiting.delete(id) && updateMap(id));
};
byId("controls").onsubmit = (event) => event.preventDefault();
addEventListener("resize", () => queue(() => views.map.width(mapWidth()).runAsync()));

// For the console and for tests.
window.report = { views, settled: () => settled };
