// Draws the lists of entries, and the card that tells the chosen one in full.

const AROUND = 40; // ticks before and after an entry in which the reader is still looking at it

const LINE = 40; // letters, which is about what a paragraph's break costs in height
const SPACERS = 20; // the wordiest cards, of which the tallest sets the height of all
const NO_DIFFERENCE = { lead: facts.outcome ?? "The engine agrees with the recording in every scored column, on every frame." };

const entryLine = ({ tick, brief }) => [html("span", { class: "when" }, String(tick)), " ", html("span", {}, brief)];

function cardOf({ lead, cause, evidence, notes = [] }) {
  const why = html("span", { class: "cause", title: `The cause: ${facts.causes[cause] ?? cause}` }, cause);
  return [
    html("p", { class: "lead" }, lead),
    cause && html("p", {}, why, " ", sentence(evidence)),
    notes.length && html("p", { class: "note" }, notes.join(" ")),
  ].filter(Boolean);
}

function drawLists() {
  const length = ({ lead, evidence = "", notes = [] }) => (
    [lead, evidence, notes.join(" ")].reduce((sum, text) => sum + (text ? text.length + LINE : 0), 0)
  );
  const wordiest = [NO_DIFFERENCE, ...entries.values()].sort((a, b) => length(b) - length(a)).slice(0, SPACERS);
  byId("cards").append(...wordiest.map((entry) => html("div", { class: "spacer" }, cardOf(entry))));
  for (const [name, entry] of Object.entries(facts.difference ? firsts : {})) {
    const button = html("button", { id: name }, `First ${name} `, html("span", {}, entry ? `tick ${entry.tick}` : "never"));
    if (entry) entry.button = filled(button, { "data-entry": name }, []);
    button.disabled = !entry;
    byId("firsts").append(button);
  }
  for (const [name, list] of Object.entries(lists)) {
    list.tab = html("button", { "data-list": name }, `${capital(name)} ${list.entries.length}`);
    list.node = html("ol", { id: name, "aria-label": capital(name) }, list.entries.map((entry) => {
      entry.button = html("button", { class: `entry ${entry.kind ?? ""}`, "data-entry": entry.key }, entryLine(entry));
      return html("li", {}, entry.button);
    }));
    if (!list.entries.length) list.node.append(html("li", { class: "note" }, list.none));
    byId("tabs").append(list.tab);
    byId("shelf").append(list.node);
  }
}

function drawFinding(entry) {
  byId("finding").classList.toggle("calm", !entry?.cause);
  const when = entry && html("button", { class: "link quiet", "data-entry": entry.key, title: "Go back to it" }, `tick ${entry.tick}`);
  byId("finding-title").replaceChildren(...(entry ? [entry.title, " ", when] : [alone ? "Outcome" : "No difference"]));
  byId("finding-body").replaceChildren(...cardOf(entry ?? NO_DIFFERENCE));
  byId("finding-body").scrollTop = 0;
}

// The entry of the open list that lies one step on: from the chosen one while the frame is around it, else from the frame.
function neighbour(view, by) {
  const all = lists[view.list].entries, at = all.indexOf(view.entry);
  const { tick, end = tick } = view.entry ?? {};
  if (at >= 0 && frameUpTo(tick - AROUND) <= view.frame && view.frame <= frameFrom(end + AROUND)) return all[at + by];
  const isAhead = (entry) => frameFrom(entry.tick) >= view.frame;
  return by > 0 ? all.find(isAhead) : all.findLast((entry) => !isAhead(entry));
}

let marked = {};

function followLists(view) {
  const all = lists[view.list].entries, { entry, list } = view;
  const latest = all[countWhile(all.length, (k) => all[k].tick <= ticks[view.frame]) - 1];
  byId("finding").classList.toggle("elsewhere", Boolean(entry) && !isUnderWay(entry, view.frame));
  byId("previous").disabled = !neighbour(view, -1);
  byId("next").disabled = !neighbour(view, 1);
  if (entry === marked.entry && list === marked.list && latest === marked.latest) return;
  if (entry !== marked.entry) drawFinding(entry);
  for (const [name, { tab, node }] of Object.entries(lists)) {
    tab.setAttribute("aria-pressed", name === list);
    node.hidden = name !== list;
  }
  marked.entry?.button.removeAttribute("aria-current");
  entry?.button.setAttribute("aria-current", "true");
  marked.latest?.button.classList.remove("latest");
  latest?.button.classList.add("latest");
  // The list stays still under a pointer that is choosing from it.
  const shelf = byId("shelf"), shown = entry !== marked.entry && all.includes(entry) ? entry : latest;
  if (!shelf.matches(":hover")) shelf.scrollTop = shown ? shown.button.offsetTop - shelf.clientHeight / 3 : 0;
  marked = { entry, list, latest };
}
