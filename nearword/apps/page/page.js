// The URL's query string is the page's whole state: a control changes it, and `show` draws it.

import { bar, button, drawHit, element, pieces } from "./hits.js";

const PAGE_SIZE = 10;
const MOST_HITS = 100;
const TYPING_PAUSE = 120; // milliseconds

const $ = (selector) => document.querySelector(selector);
const state = () => new URLSearchParams(location.search);

let info = { meaning: null };
let searching = new AbortController();
let shown = null; // the state that the list of hits belongs to
let pause;

async function get(path, parameters, signal) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`${path}?${new URLSearchParams(parameters)}`, { headers, signal })
    .catch(() => Promise.reject(new Error("The server does not answer.")));
  if (response.ok) return response.json();
  if (response.status === 401 && !$("#lock").open) $("#lock").showModal();
  const { detail = response.statusText } = await response.json().catch(() => ({}));
  throw new Error(detail.charAt(0).toUpperCase() + detail.slice(1));
}

function changed(parameters, changes) {
  const next = new URLSearchParams(parameters);
  for (const [name, values] of Object.entries(changes)) {
    next.delete(name);
    for (const value of [values].flat()) if (value) next.append(name, value);
  }
  return next;
}

// A run of small changes of one `kind`, such as keystrokes, is one step of the history.
function go(changes, kind = null) {
  const next = changed(state(), changes);
  if (`${next}` !== `${state()}`) {
    const method = kind && kind === history.state ? "replaceState" : "pushState";
    history[method](kind, "", next.size ? `?${next}` : location.pathname);
  }
  return show();
}

function goSoon(changes, kind) {
  clearTimeout(pause);
  pause = setTimeout(() => go(changes, kind), TYPING_PAUSE);
}

const newQuery = (q) => ({ q, like: null, k: null });
const addFilter = (condition) => go({ where: [...new Set(state().getAll("where")).add(condition)] });

function ask(q) {
  $("#query").value = q;
  $("#query").focus();
  go(newQuery(q));
}

async function show() {
  const now = changed(state(), { doc: null });
  showControls(now);
  showDocument(state().get("doc"));
  if (`${now}` === shown) return;
  shown = `${now}`;
  searching.abort();
  const { signal } = (searching = new AbortController());
  const idle = !now.get("q")?.trim() && !now.has("like");
  $("#welcome").hidden = !idle;
  $("#results").ariaBusy = true;
  showRelated(now.get("q"), signal);
  try {
    if (idle) showHits([], []);
    else await (now.has("like") ? showSimilar : showSearch)(now, signal);
  } catch (error) {
    if (signal.aborted) return;
    shown = null;
    showHits([], [element("span", { className: "problem" }, error.message)]);
  }
  $("#results").ariaBusy = false;
}

function showControls(now) {
  document.title = [now.get("like") ?? now.get("q"), "nearword"].filter(Boolean).join(" · ");
  $("#syntax").checked = now.has("syntax");
  $("#meaning").value = now.get("meaning") ?? info.meaning;
  const conditions = now.getAll("where");
  const chips = conditions.map((condition) => {
    const remove = () => {
      $("#add-filter").focus();
      go({ where: conditions.filter((other) => other !== condition) });
    };
    return Object.assign(button("chip on", remove, condition), { ariaLabel: `Remove ${condition}` });
  });
  $("#conditions").replaceChildren(...chips);
}

// The API refuses parameters that it does not know, and links gather them.
const only = (now, names) => [...now].filter(([name]) => names.includes(name));

async function showSimilar(now, signal) {
  const request = [...only(now, ["k", "where", "meaning"]), ["id", now.get("like")]];
  const { hits } = await get("similar", request, signal);
  const lead = hits.length ? "Documents like " : "No documents are like ";
  const back = button("link", () => go({ like: null, k: null }), "Back to the search");
  showHits(hits, [lead, element("b", {}, now.get("like")), ". ", back]);
}

async function showSearch(now, signal) {
  let request = only(now, ["q", "k", "where", "meaning", "syntax"]);
  let found = await get("search", request, signal);
  const unfinished = now.has("syntax") ? null : await completed(request, found, signal);
  if (unfinished) ({ request, found } = unfinished);
  const explain = async (id) => {
    const { hits } = await get("search", changed(request, { explain: true }));
    return hits.find((hit) => hit.id === id) ?? Promise.reject(new Error("It is no longer a hit."));
  };
  showHits(found.hits, [summary(found, now)], explain);
  if (found.unknown_words.length && !now.has("syntax")) showSuggestion(now.get("q"), signal);
}

// If the last word is unknown, it may just be unfinished: try it as a prefix.
async function completed(plain, { unknown_words }, signal) {
  const query = new URLSearchParams(plain).get("q").toLowerCase();
  const words = query.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  const last = words.at(-1);
  if (!query.endsWith(last) || !unknown_words.includes(last)) return null;
  const request = changed(plain, { q: `${words.join(" ")}*`, syntax: true });
  const found = await get("search", request, signal).catch(() => ({ hits: [] }));
  signal.throwIfAborted();
  const completes = ({ text, marked }) => marked && text.toLowerCase().startsWith(last);
  return found.hits.flatMap(pieces).some(completes) ? { request, found } : null;
}

function summary({ hits, unknown_words, only_stop_words }, now) {
  if (only_stop_words && !hits.length) return "These words are too common to search for.";
  const count = `${hits.length || "No"} ${hits.length === 1 ? "result" : "results"}`;
  const lead = hits.length >= (now.get("k") ?? PAGE_SIZE) ? `Top ${count}` : count;
  const filtered = now.has("where") ? " with these filters" : "";
  const unknown = unknown_words.slice(0, 5).map((word) => `“${word}”`).join(", ");
  return `${lead}${filtered}${unknown && `. No document has ${unknown}.`}`;
}

function showHits(hits, status, explain) {
  const open = (doc) => go({ doc });
  const thenToTop = (action) => async (value) => {
    await action(value);
    ($("#hits .title") ?? $("#query")).focus({ preventScroll: true });
    scrollTo(0, 0);
  };
  const like = thenToTop((like) => go({ like, k: null }));
  const actions = { open, like, filter: thenToTop(addFilter), explain };
  $("#hits").replaceChildren(...hits.map((hit) => drawHit(hit, actions)));
  $("#status").replaceChildren(...status);
  $("#more").hidden = hits.length < (state().get("k") ?? PAGE_SIZE) || hits.length >= MOST_HITS;
}

async function showSuggestion(q, signal) {
  const { suggestion } = await get("suggest", { q }, signal).catch(() => ({}));
  if (!suggestion) return;
  $("#status").append(" Did you mean ", button("link", () => ask(suggestion), suggestion), "?");
}

async function showRelated(q, signal) {
  const wanted = q && info.meaning !== null && !state().has("like");
  const words = wanted ? await get("related", { q }, signal).catch(() => []) : [];
  if (signal.aborted) return;
  const items = words.map(({ word, similarity }) => {
    const text = word.replaceAll("_", " ");
    const add = () => ask(`${q.trim()} ${text}`);
    const track = element("span", { className: "track" }, bar("meaning", Math.max(similarity, 0)));
    return element("li", {}, button("", add, element("span", {}, text), track));
  });
  $("#related ul").replaceChildren(...items);
  $("#related").hidden = !items.length;
}

async function showDocument(id) {
  if (id === null) return $("#reader").close();
  const { title, text } = await get("document", { id }).catch((error) => ({ text: error.message }));
  if (state().get("doc") !== id) return;
  $("#reader-title").textContent = title || id;
  $("#reader-text").textContent = text;
  if (!$("#reader").open) $("#reader").showModal();
  $("#reader-text").scrollTop = 0;
}

function toggleFilterForm(open) {
  $("#filter").hidden = !open;
  $("#add-filter").ariaExpanded = open;
  (open ? $("#filter").field : $("#add-filter")).focus();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if ($("dialog[open]")) return;
  const stops = [$("#query"), ...document.querySelectorAll("#hits .title")];
  const at = stops.indexOf(event.target.closest("#hits > li")?.querySelector(".title") ?? event.target);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "/" && !event.target.matches("#query, #filter input")) {
    $("#query").focus();
    $("#query").select();
  } else if (step && at >= 0) {
    stops[at + step]?.focus();
  } else {
    return;
  }
  event.preventDefault();
}

function restore() {
  $("#query").value = state().get("q") ?? "";
  show();
}

async function start() {
  $("#query").value ||= state().get("q") ?? "";
  try {
    info = await get("info");
  } catch (error) {
    return $("#status").replaceChildren(error.message);
  }
  $("#size").textContent = `${info.documents.toLocaleString()} document${info.documents === 1 ? "" : "s"}`;
  $("#blend").hidden = info.meaning === null;
  $("#add-filter").hidden = !info.fields.length;
  $("#filter").field.replaceChildren(...info.fields.map((name) => new Option(name, name)));
  shown = null;
  show();
}

$("#query").oninput = ({ target }) => goSoon(newQuery(target.value), "typing");
$("#meaning").oninput = ({ target }) => goSoon({ meaning: target.value }, "sliding");
$("#syntax").onchange = ({ target }) => go({ syntax: target.checked });
$("#add-filter").onclick = () => toggleFilterForm($("#filter").hidden);
$("#reader").onclose = () => state().has("doc") && go({ doc: null });
$("#search").onsubmit = (event) => {
  event.preventDefault();
  clearTimeout(pause);
  go(newQuery($("#query").value), "typing");
  history.replaceState(null, ""); // so that the next query is a step of its own
  if (matchMedia("(pointer: coarse)").matches) $("#query").blur();
};
$("#filter").onsubmit = (event) => {
  event.preventDefault();
  const { field, sign, value } = event.target.elements;
  addFilter(field.value + sign.value + value.value.trim());
  value.value = "";
  toggleFilterForm(false);
};
$("#more").onclick = async () => {
  const before = $("#hits").children.length;
  await go({ k: Math.min(before + PAGE_SIZE, MOST_HITS) }, "more");
  $("#hits").children[before]?.querySelector(".title").focus();
};
$("#lock form").onsubmit = ({ target }) => {
  sessionStorage.setItem("token", target.token.value);
  target.token.value = "";
  start();
};
addEventListener("keydown", onKey);
addEventListener("popstate", restore);
start();
