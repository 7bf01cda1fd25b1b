// Draws the lists of entries, and the card that tells the chosen one in full.

const FROM_RECORDED_BOARD = "Found from the recorded board. The faded units are the free replay, which had already parted from it.";

const entryLine = ({ tick, brief }) => [html("span", { class: "when" }, String(tick)), " ", html("span", {}, brief)];

function drawLists() {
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
  if (!entry) {
    byId("finding-title").replaceChildren("No difference");
    byId("finding-body").replaceChildren(html("p", { class: "lead" }, "The engine agrees with the recording in every scored column, on every frame."));
    return;
  }
  const { title, tick, key, lead, cause, evidence, notes = [] } = entry;
  const when = html("button", { class: "link quiet", "data-entry": key, title: "Go back to it" }, `tick ${tick}`);
  const why = html("span", { class: "cause", title: `The cause: ${facts.causes[cause] ?? cause}` }, cause);
  byId("finding-title").replaceChildren(title, " ", when);
  byId("finding-body").replaceChildren(...[
    html("p", { class: "lead" }, lead),
    cause && html("p", {}, why, " ", sentence(evidence)),
    notes.length && html("p", { class: "note" }, notes.join(" ")),
    entry.kind === "gone" && html("p", { class: "note" }, deathTexts(entry.track, Infinity).join(" ")),
    entry.mistake && isAftermath(tick) && html("p", { class: "note" }, FROM_RECORDED_BOARD),
  ].filter(Boolean));
}

// The entry of the open list that lies one step on: from the chosen one while that is in view, else from the frame.
function neighbour(view, by) {
  const all = lists[view.list].entries, at = all.indexOf(view.entry);
  if (at >= 0 && frameFrom(view.entry.tick) === view.frame) return all[at + by];
  return by > 0 ? all.find(({ tick }) => frameFrom(tick) >= view.frame) : all.findLast(({ tick }) => frameFrom(tick) < view.frame);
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
