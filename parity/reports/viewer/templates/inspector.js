// How a frame stands, and the chosen unit's two rows.

// Always shown. A further column that the score counts as differing stands between the two, where it needs no scrolling.
const LEADING = ["x", "y", "step", "heading", "hp"], TRAILING = ["target", "to target", "state"];

// The cells that are worked out from the rows, as `explain` gives them.
const DERIVED = {
  step: {
    meaning: "how far it moved in a tick, since the frame before",
    of(row, source) {
      const move = moveOf(row, source);
      return move && (Math.hypot(...move.by) / move.ticks).toFixed(1);
    },
  },
  heading: {
    meaning: "the way that it moved, in degrees from +x towards +y",
    of(row, source) {
      const [x, y] = moveOf(row, source)?.by ?? [0, 0];
      return x || y ? (Math.round(Math.atan2(y, x) * 180 / Math.PI) + 360) % 360 : null;
    },
  },
  "to target": {
    meaning: "the distance to its target, between centres",
    of(row, source) {
      const target = rowOf(cell(row, source, "target"), rowFrame[row]);
      return has(target, source) ? distance(pointOf(row, source), pointOf(target, source)) : null;
    },
  },
};

function standing(frame) {
  const rows = rowsOn[frame], pairs = rows.filter(isPair);
  if (alone) return `${pairs.length} on the board`;
  const only = (source) => rows.filter((row) => has(row, source)).length - pairs.length;
  const beyond = pairs.filter((row) => apart(row) > game.near).length;
  const unscored = replay.series.unscored[allTicks.indexOf(ticks[frame])];
  const leftOut = unscored ? `, ${unscored} unscored and left out` : "";
  return `${countOf(pairs.length, "pair")}, ${beyond} beyond ${game.near}; ${only(RECORDED)} missing, ${only(ENGINE)} extra${leftOut}`;
}

// `differs` if the score counts a difference in a column, `unscored` for one that it does not count, else nothing.
function contrast(row, name) {
  if (!isPair(row)) return "";
  if (name in DERIVED) return DERIVED[name].of(row, RECORDED) === DERIVED[name].of(row, ENGINE) ? "" : "derived";
  const [recorded, engine] = SOURCES.map((source) => cell(row, source, name));
  if (name === "x" || name === "y" ? recorded !== engine : rowDiffers[row] & facts.bits[name]) return "differs";
  return recorded !== null && engine !== null && recorded !== engine ? "unscored" : "";
}

// What stands in place of "they agree" under a mistake, which must show somewhere else.
function elsewhere(view, mistake) {
  if (hidesMistake(view)) return "It does not show this mistake.";
  if (view.unit !== mistake.track && mistake.track !== null) return `The mistake shows on ${labelOf(mistake.track)}, not on this unit.`;
  return ticks[view.frame] > mistake.tick ? `The mistake shows on tick ${mistake.tick}, not on this frame.` : "The mistake is not in these two rows.";
}

function pairVerdict(row, view) {
  const scored = Object.keys(facts.bits).filter((name) => rowDiffers[row] & facts.bits[name]);
  const unscored = replay.columnNames[RECORDED].filter((name) => contrast(row, name) === "unscored");
  if (scored.length || unscored.length) {
    return [
      apart(row) && `${figure(apart(row))} apart.`,
      scored.length && `Differs in ${scored.join(", ")}.`,
      unscored.length && `${scored.length ? "Also" : "Differs"} in ${unscored.join(", ")}, which the score does not count here.`,
    ].filter(Boolean).join(" ");
  }
  if (mistakeInView(view)) return elsewhere(view, view.entry);
  const lacking = replay.columnNames[RECORDED].filter((name) => cell(row, RECORDED, name) !== null && cell(row, ENGINE, name) === null);
  return lacking.length ? `The columns that both give agree. The engine gives no ${lacking.join(", ")}.` : "Every recorded column agrees.";
}

const deathBy = (track, source, tick) => deaths.find((death) => death.track === track && death.source === source && death.tick <= tick);

function verdict(view) {
  const { unit, frame } = view, row = rowOf(unit, frame);
  if (isPair(row)) return alone ? "" : pairVerdict(row, view);
  const told = deathTexts(unit, ticks[frame]);
  if (row === undefined) return told.join(" ") || "Not on the board at this tick.";
  return [has(row, RECORDED) ? "Missing: in the recording only." : "Extra: in the engine only.", ...told].join(" ");
}

function wording(row, source, name) {
  if (name in DERIVED) return String(DERIVED[name].of(row, source) ?? "-");
  const value = cell(row, source, name);
  if (value === null) return "n/a";
  if (name === "target") return value >= 0 ? html("button", { class: "link", "data-unit": value }, labelOf(value)) : value === -1 ? "none" : "untracked";
  return (name === "state" && game.states[value]) || String(value);
}

function drawInspector(view) {
  const row = rowOf(view.unit, view.frame), chosen = view.unit !== null, tick = ticks[view.frame];
  byId("unit").textContent = chosen ? fullNameOf(view.unit) : "No unit chosen";
  byId("verdict").textContent = chosen
    ? `${hidesMistake(view) ? "Free replay. " : ""}${verdict(view)}`
    : `Click one, or press U, for its ${alone ? "row" : "recorded row beside the engine's"}.`;
  byId("columns").setAttribute("aria-pressed", view.columns);
  // A dead unit keeps its last row.
  const shown = SOURCES.map((source) => (
    has(row, source) ? row : deathBy(view.unit, source, tick) && lastRow(view.unit, source, tick)
  ));
  if (shown.every((one) => one === undefined)) {
    byId("rows").replaceChildren();
    return;
  }
  const further = [...new Set(replay.columnNames.flat())]
    .filter((name) => ![...LEADING, ...TRAILING].includes(name) && (view.columns || contrast(row, name)));
  const counted = further.filter((name) => contrast(row, name) === "differs");
  const names = [...new Set([...LEADING, ...counted, ...TRAILING, ...further])];
  const tableRow = (source) => {
    const own = shown[source], last = own === undefined || own === row ? "" : `, tick ${ticks[rowFrame[own]]}`;
    const cells = own === undefined
      ? html("td", { colspan: names.length, class: "quiet" }, "absent")
      : names.map((name) => html("td", { class: last ? "quiet" : contrast(row, name) }, wording(own, source, name)));
    const title = source === ENGINE && hidesMistake(view) ? "free replay" : SOURCE_NAMES[source];
    return html("tr", {}, html("th", { scope: "row" }, title + last), cells);
  };
  byId("rows").replaceChildren(
    html("tr", {}, html("td"), names.map((name) => html("th", { scope: "col", title: facts.meanings[name] ?? DERIVED[name].meaning }, name))),
    ...NAMED.map(tableRow),
  );
}

// What a screen reader says once the view has come to rest.
function narration(view) {
  const here = view.entry?.cause && frameFrom(view.entry.tick) === view.frame ? [`${view.entry.title}. ${view.entry.lead}`] : [];
  const unit = view.unit === null ? [] : [`${capital(nameOf(view.unit))}: ${verdict(view)}`];
  const told = new Set([...here, ...eventsOn(view.frame).map((event) => event.brief)]);
  return [`Tick ${ticks[view.frame]}.`, ...told, `${standing(view.frame)}.`, ...unit].join(" ");
}
