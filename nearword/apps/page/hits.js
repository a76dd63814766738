// Drawing hits. Documents' text only ever becomes text nodes, never markup.

const BY_MEANING = ["cosine", "encoder", "feedback", "kl"];
const MOST_FIELDS = 5;
const MOST_SHARES = 8;
const LONGEST_VALUE = 48;

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export function button(className, onclick, ...children) {
  return element("button", { type: "button", className, onclick }, ...children);
}

export function bar(className, fraction) {
  const node = element("span", { className: `bar ${className}` });
  node.style.width = `${100 * fraction}%`;
  return node;
}

// Marks count code points, and a string's own indices do not.
export function pieces({ snippet, marks }) {
  const characters = [...snippet];
  const between = (start, end) => characters.slice(start, end).join("");
  let at = 0;
  const found = marks.flatMap(({ start, end, related }) => {
    const pair = [{ text: between(at, start) }, { text: between(start, end), marked: true, related }];
    at = end;
    return pair;
  });
  return [...found, { text: between(at) }];
}

export function drawHit(hit, { open, like, filter, explain }) {
  const place = hit.page ? `page ${hit.page}` : hit.line ? `line ${hit.line}` : "";
  const details = [
    hit.title && hit.title !== hit.id && hit.id,
    place,
    !hit.matched && "related words only",
  ].filter(Boolean);
  const snippet = pieces(hit).map(({ text, marked, related }) =>
    marked ? element("mark", { className: related ? "related" : "" }, text) : text,
  );
  const title = button("title", () => open(hit.id), (hit.title || hit.id).slice(0, 300));
  const why = element("div", { className: "why", hidden: true });
  return element(
    "li",
    {},
    element("h2", { dir: "auto" }, title),
    details.length && element("p", { className: "details" }, details.join(" · ")),
    element("p", { className: "snippet", dir: "auto" }, ...snippet),
    element(
      "div",
      { className: "actions" },
      ...fieldChips(hit.fields, filter),
      element(
        "span",
        {},
        button("link", () => like(hit.id), "More like this"),
        explain && whyButton(why, () => explain(hit.id)),
      ),
    ),
    why,
  );
}

function fieldChips(fields, filter) {
  return Object.entries(fields)
    .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
    .filter(([, value]) => typeof value !== "object" && value !== "")
    .filter(([name, value]) => !/[<>=!]/.test(name) && `${value}`.length <= LONGEST_VALUE)
    .slice(0, MOST_FIELDS)
    .map(([name, value]) => {
      const quoted = /^[\p{L}\p{N}_-]+$/u.test(value) && value !== "null" ? value : `"${value}"`;
      const onclick = () => filter(`${name}=${quoted}`);
      const chip = button("field", onclick, element("span", {}, `${name} `), `${value}`);
      return Object.assign(chip, { title: "Show only these" });
    });
}

function whyButton(panel, explain) {
  const toggle = button("link", async () => {
    panel.hidden = !panel.hidden;
    toggle.ariaExpanded = !panel.hidden;
    if (panel.hidden) return;
    try {
      panel.replaceChildren(drawShares(await explain()));
    } catch (error) {
      panel.replaceChildren(error.message);
    }
  }, "Why this rank?");
  toggle.ariaExpanded = false;
  return toggle;
}

// A row for each term, with what it earns by matching and what by meaning.
function drawShares({ explanation, score }) {
  const terms = new Map();
  const rest = { label: "the rest", words: 0, meaning: 0, total: score };
  for (const { ranker, term, value } of explanation.filter((share) => share.term)) {
    const row = terms.get(term) ?? { label: term, words: 0, meaning: 0, total: 0 };
    row[BY_MEANING.includes(ranker) ? "meaning" : "words"] += value;
    row.total += value;
    terms.set(term, row);
  }
  const rows = [...terms.values()]
    .sort((a, b) => Math.abs(b.total) - Math.abs(a.total))
    .slice(0, MOST_SHARES);
  for (const row of rows) rest.total -= row.total;
  const length = (row, side) => Math.max(row[side], 0);
  const longest = Math.max(1e-9, ...rows.map((row) => length(row, "words") + length(row, "meaning")));
  const line = (label, middle, value) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, label),
      element("td", {}, ...middle),
      element("td", {}, value.toFixed(3).replace("-", "−")),
    );
  const sides = ["words", "meaning"];
  const bars = (row) => sides.map((side) => bar(side, length(row, side) / longest));
  const key = sides.map((side) => element("span", { className: `key ${side}` }, side));
  return element(
    "table",
    {},
    element("tbody", {}, ...[...rows, rest].map((row) => line(row.label, bars(row), row.total))),
    element("tfoot", {}, line("Score", key, score)),
  );
}
