// How a frame stands, and the chosen unit's two rows.

const ALWAYS = ["x", "y", "hp", "target", "state"];
const FURTHER = [...new Set(facts.columns.flat())].filter((name) => !ALWAYS.includes(name));

function standing(frame) {
  const rows = rowsOn[frame], pairs = rows.filter(isPair);
  const only = (source) => rows.filter((row) => has(row, source)).length - pairs.length;
  const beyond = pairs.filter((row) => apart(row) > game.near).length;
  return `${countOf(pairs.length, "pair")}, ${beyond} beyond ${game.near}; ${only(RECORDED)} missing, ${only(ENGINE)} extra`;
}

// `differs` if the score counts a difference in a column, `unscored` for one that it does not count, else nothing.
function contrast(row, name) {
  if (!isPair(row)) return "";
  const [recorded, engine] = SOURCES.map((source) => cell(row, source, name));
  if (name === "x" || name === "y" ? recorded !== engine : rowDiffers[row] & facts.bits[name]) return "differs";
  return recorded !== null && engine !== null && recorded !== engine ? "unscored" : "";
}

function pairVerdict(row) {
  const scored = Object.keys(facts.bits).filter((name) => rowDiffers[row] & facts.bits[name]);
  const unscored = facts.columns[RECORDED].filter((name) => contrast(row, name) === "unscored");
  if (scored.length || unscored.length) {
    return [
      apart(row) && `${figure(apart(row))} apart.`,
      scored.length && `Differs in ${scored.join(", ")}.`,
      unscored.length && `${scored.length ? "Also" : "Differs"} in ${unscored.join(", ")}, which the score does not count here.`,
    ].filter(Boolean).join(" ");
  }
  const lacking = facts.columns[RECORDED].filter((name) => cell(row, RECORDED, name) !== null && cell(row, ENGINE, name) === null);
  return lacking.length ? `The columns that both give agree. The engine gives no ${lacking.join(", ")}.` : "Every recorded column agrees.";
}

const deathBy = (track, source, tick) => deaths.find((death) => death.track === track && death.source === source && death.tick <= tick);

function verdict({ unit, frame }) {
  const row = rowOf(unit, frame);
  if (isPair(row)) return pairVerdict(row);
  const told = deathTexts(unit, ticks[frame]);
  if (row === undefined) return told.join(" ") || "Not on the board at this tick.";
  return [has(row, RECORDED) ? "Missing: in the recording only." : "Extra: in the engine only.", ...told].join(" ");
}

function wording(row, source, name) {
  const value = cell(row, source, name);
  if (value === null) return "n/a";
  if (name === "target") return value >= 0 ? jump("link", { track: value }, labelOf(value)) : value === -1 ? "none" : "untracked";
  return (name === "state" && game.states[value]) || String(value);
}

function drawInspector(view) {
  const row = rowOf(view.unit, view.frame), chosen = view.unit !== null, tick = ticks[view.frame];
  byId("unit").textContent = chosen ? fullNameOf(view.unit) : "No unit chosen";
  byId("verdict").textContent = chosen
    ? `${showsLaterMistake(view) ? "Free replay. " : ""}${verdict(view)}`
    : "Click one, or press U, for its recorded row beside the engine's.";
  byId("columns").setAttribute("aria-pressed", view.columns);
  // A dead unit keeps its last row.
  const shown = SOURCES.map((source) => (
    has(row, source) ? row : deathBy(view.unit, source, tick) && lastRow(view.unit, source, tick)
  ));
  if (shown.every((one) => one === undefined)) {
    byId("rows").replaceChildren();
    return;
  }
  const names = [...ALWAYS, ...FURTHER.filter((name) => view.columns || contrast(row, name))];
  const tableRow = (source) => {
    const own = shown[source], last = own === undefined || own === row ? "" : `, tick ${ticks[rowFrame[own]]}`;
    const cells = own === undefined
      ? html("td", { colspan: names.length, class: "quiet" }, "absent")
      : names.map((name) => html("td", { class: last ? "quiet" : contrast(row, name) }, wording(own, source, name)));
    const title = source === ENGINE && showsLaterMistake(view) ? "free replay" : SOURCE_NAMES[source];
    return html("tr", {}, html("th", { scope: "row" }, title + last), cells);
  };
  byId("rows").replaceChildren(
    html("tr", {}, html("td"), names.map((name) => html("th", { scope: "col", title: facts.meanings[name] }, name))),
    ...SOURCES.map(tableRow),
  );
}

// What a screen reader says once the view has come to rest.
function narration(view) {
  const here = view.entry?.cause && frameFrom(view.entry.tick) === view.frame ? [`${view.entry.title}. ${view.entry.lead}`] : [];
  const unit = view.unit === null ? [] : [`${capital(nameOf(view.unit))}: ${verdict(view)}`];
  const told = new Set([...here, ...eventsOn(view.frame).map((event) => event.brief)]);
  return [`Tick ${ticks[view.frame]}.`, ...told, `${standing(view.frame)}.`, ...unit].join(" ");
}
