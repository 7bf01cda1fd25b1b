// The text beside the board: the findings, how a frame stands, and the chosen unit's two rows.

const ALWAYS = ["x", "y", "hp", "target", "path_n", "state"];
const FIELDS = [...new Set([...ALWAYS, ...facts.columns.flat()])];

function drawFindings() {
  const { difference, divergence, episodes } = facts;
  const cause = (found) => html(
    "span",
    {},
    html("span", { class: "cause", title: facts.causes[found.cause] ?? "" }, `Cause: ${found.cause}.`),
    html("span", { class: "quiet" }, evidenceOf(found)),
  );
  const card = (id, title, key, found, words, none) => {
    const heading = html("b", {}, title, " ", found ? html("kbd", {}, key) : []);
    if (!found) return html("p", { id, class: "card" }, heading, html("span", { class: "quiet" }, none));
    const button = jump(found.tick, found.track, heading, html("span", {}, `Tick ${found.tick}. ${words(found)} `, cause(found)));
    return filled(button, { id, class: "jump card", "aria-keyshortcuts": key }, []);
  };
  const item = (tick, track, ...words) => (
    html("li", {}, jump(tick, track, html("span", { class: "when" }, String(tick)), " ", html("span", {}, ...words)))
  );
  const chain = (divergence?.chain ?? []).map((link, k) => (
    item(link.tick, link.track, `${k ? `It ${link.through} ${nameOf(link.track)}` : capital(nameOf(link.track))}, ${link.column}: ${link.detail}.`)
  ));
  byId("firsts").append(
    card("difference", "First difference", "D", difference, differenceText, "None: every recorded column agrees."),
    card("divergence", "First divergence", "V", divergence, divergenceText, "None: it never diverges."),
  );
  if (chain.length) {
    byId("firsts").append(html("details", {}, html("summary", {}, `${countOf(chain.length, "step")} to it`), html("ol", {}, chain)));
  }
  filled(byId("episodes"), {}, episodes.map((episode) => item(episode.start, episode.track, episodeText(episode), " ", cause(episode))));
  if (!episodes.length) byId("episodes").append(html("li", { class: "card quiet" }, "None."));
}

function markEpisode(index) {
  const list = byId("episodes"), item = list.children[index], marked = list.querySelector("[aria-current]");
  if (item === marked) return;
  marked?.removeAttribute("aria-current");
  item?.setAttribute("aria-current", "true");
  if (item && !list.matches(":hover")) list.scrollTop = item.offsetTop;
}

function standing(frame) {
  const rows = rowsOn[frame], pairs = rows.filter(isPair);
  const only = (source) => rows.filter((row) => has(row, source)).length - pairs.length;
  const beyond = pairs.filter((row) => apart(row) > game.near).length;
  return `${countOf(pairs.length, "pair")}, ${beyond} beyond ${game.near}; ${only(RECORDED)} missing, ${only(ENGINE)} extra`;
}

function verdict(row) {
  if (row === undefined) return "Not on the board at this tick.";
  if (!isPair(row)) return has(row, RECORDED) ? "Missing: in the recording only." : "Extra: in the engine only.";
  const differing = Object.keys(facts.bits).filter((name) => rowDiffers[row] & facts.bits[name]);
  return differing.length ? `${figure(apart(row))} apart. Differs in ${differing.join(", ")}.` : "Every recorded column agrees.";
}

function wording(row, source, name) {
  const value = cell(row, source, name);
  if (value === null) return "n/a";
  if (name === "target") return value >= 0 ? `${tracks[value].label} #${value}` : value === -1 ? "none" : "untracked";
  return (name === "state" && game.states[value]) || String(value);
}

function differs(row, name) {
  if (name === "x" || name === "y") return isPair(row) && cell(row, RECORDED, name) !== cell(row, ENGINE, name);
  return Boolean(rowDiffers[row] & facts.bits[name]);
}

function drawInspector(view) {
  const row = rowOf(view.unit, view.frame), chosen = view.unit !== null;
  byId("unit").textContent = chosen ? `${capital(nameOf(view.unit))} #${view.unit}` : "No unit chosen";
  byId("verdict").textContent = chosen ? verdict(row) : "Click one, or press U, for its recorded row beside the engine's.";
  if (row === undefined) {
    byId("rows").replaceChildren();
    return;
  }
  const cells = (source) => (has(row, source)
    ? FIELDS.map((name) => html("td", differs(row, name) ? { class: "differs" } : {}, wording(row, source, name)))
    : html("td", { colspan: FIELDS.length, class: "quiet" }, "absent"));
  byId("rows").replaceChildren(
    html("tr", {}, html("td"), FIELDS.map((name) => html("th", { scope: "col", title: facts.meanings[name] }, name))),
    ...["recorded", "engine"].map((title, source) => html("tr", {}, html("th", { scope: "row" }, title), cells(source))),
  );
}

// What a screen reader says once the view has come to rest.
function narration(view) {
  const unit = view.unit === null ? [] : [`${capital(nameOf(view.unit))}: ${verdict(rowOf(view.unit, view.frame))}`];
  return [`Tick ${ticks[view.frame]}.`, ...eventsOn(view.frame).map((event) => event.text), `${standing(view.frame)}.`, ...unit].join(" ");
}
