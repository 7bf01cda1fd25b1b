// Draws one frame, on the whole arena and in the close-up. Lengths are in native units; `pixel` is one pixel's.

const LINGER = 20; // ticks for which a death or a play stays on the board
const CLOSEUP = 9 * game.tile; // the side of a square as large as the close-up, unzoomed

// Side 0 defends low y, and the screen's y runs down. Flipping turns the board half round.
const project = ([x, y], bottom) => (bottom === 0 ? [x, game.height - y] : [game.width - x, y]);

function ground() {
  const [low, high] = game.river;
  let grid = "";
  for (let x = game.tile; x < game.width; x += game.tile) grid += `M${x} 0V${game.height}`;
  for (let y = game.tile; y < game.height; y += game.tile) grid += `M0 ${y}H${game.width}`;
  return [
    box("field", 0, 0, game.width, game.height),
    box("river", 0, low, game.width, high - low),
    ...game.bridges.map((x) => box("bridge", x - game.tile, low, 2 * game.tile, high - low)),
    svg("path", { class: "grid", d: grid }),
  ];
}

function deathMark(death, view) {
  const at = project(death.point, view.bottom), from = lastRow(death.dealer, death.source, death.tick);
  const mark = grave(`${SOURCE_NAMES[death.source]}${death.source === ENGINE ? " replayed" : ""}`, at, tracks[death.track].radius * 1.2);
  const blow = from === undefined ? [] : [line("blow", project(pointOf(from, death.source), view.bottom), at)];
  return filled(mark, { "data-track": death.track, opacity: 1 - 0.7 * (ticks[view.frame] - death.tick) / LINGER }, blow);
}

function playMark([, side, card, , x, y], bottom, pixel) {
  const at = project([x, y], bottom), edge = 3 * game.tile;
  const anchor = at[0] < edge ? "start" : at[0] > game.width - edge ? "end" : "middle";
  const place = { x: at[0], y: at[1] + 1.3 * game.tile, "text-anchor": anchor };
  return svg("text", { class: `played side${side}`, ...place, "font-size": 11 * pixel }, card);
}

// A unit's id, under the start of its name where there is room for both. A mere dot has neither.
function tag(kind, track, [x, y], radius, pixel) {
  const { name, tower } = tracks[track], size = Math.min(Math.max(radius * 0.7, 8 * pixel), 13 * pixel);
  const text = (words, down) => svg("text", { x, y: y + down * size, "font-size": size }, words);
  const start = name.slice(0, tower ? 1 : Math.max(Math.floor(2.4 * radius / size) - 1, 3));
  if (radius > 14 * pixel) return svg("g", { class: kind }, text(start, -0.5), text(String(track), 0.55));
  return svg("g", { class: kind }, radius > 4.5 * pixel ? text(String(track), 0) : []);
}

// From a unit to the edge of its target. The engine's stops shorter, so that both show when they agree.
function aimMarks(row, source, view, pixel) {
  const target = rowOf(cell(row, source, "target"), view.frame);
  if (!has(target, source)) return [];
  const [from, to] = [row, target].map((one) => project(pointOf(one, source), view.bottom));
  const length = Math.hypot(to[0] - from[0], to[1] - from[1]) || 1;
  const along = (reach) => from.map((value, k) => value + (to[k] - value) * reach / length);
  const start = Math.min(tracks[rowTrack[row]].radius, length / 3);
  const end = Math.max(length - tracks[rowTrack[target]].radius * 0.85 - source * 6 * pixel, length * 2 / 3);
  return [arrow(`aim ${SOURCE_NAMES[source]}${source === ENGINE ? " replayed" : ""}`, along(start), along(end), 8 * pixel)];
}

// Adds one unit-tick to the layers.
function drawUnit(row, view, layers, pixel) {
  const track = rowTrack[row], { side, radius, building } = tracks[track];
  const [recorded, engine] = SOURCES.map((source) => (
    has(row, source) && (source === RECORDED || view.ghost) ? project(pointOf(row, source), view.bottom) : null
  ));
  const size = radius * 0.85, gap = isPair(row) ? apart(row) : Infinity;
  const add = (layer, node) => layers[layer].push(filled(node, { "data-track": track }, []));
  if (recorded) {
    // A tag lies in its body's layer, so that the body on top hides the tags under it.
    const layer = building ? "buildings" : "bodies";
    add(layer, outline(`body side${side}`, recorded, size, building));
    add(layer, tag("tag recorded", track, recorded, size, pixel));
    const hp = cell(row, RECORDED, "hp"), full = cell(row, RECORDED, "max_hp");
    if (hp !== null && full > 0 && hp < full) {
      const left = [recorded[0] - size, recorded[1] + size + 140];
      add("marks", line("drained", left, [recorded[0] + size, left[1]]));
      add("marks", line("health", left, [left[0] + 2 * size * Math.max(hp, 0) / full, left[1]]));
    }
  }
  const stress = !gap ? " same" : track === view.unit ? " chosen" : "";
  if (engine) add("ghosts", outline(`ghost replayed side${side}${stress}`, engine, radius, building));
  if (engine && gap > 1.5 * radius) {
    add("under", tag(`tag engine replayed side${side}`, track, engine, size, pixel));
  } else if (engine && gap) {
    add("under", circle("pin replayed", engine, 2 * pixel));
  }
  if (recorded && engine && gap) add("under", line(`pair replayed${gap > game.far ? " far" : ""}`, recorded, engine));
  const only = recorded ?? engine;
  if (only && !isPair(row)) {
    const corner = [only[0] + size * 0.9, only[1] - size * 0.9], mark = badge(recorded ? "missing" : "extra", corner, Math.min(7 * pixel, 260));
    mark.classList.add("replayed");
    add("labels", mark);
  }
  if (track !== view.unit) return;
  if (recorded) add("marks", outline("chosen", recorded, radius + 3 * pixel, building));
  layers.labels.push(...SOURCES.filter((source) => [recorded, engine][source]).flatMap((source) => aimMarks(row, source, view, pixel)));
}

// On its recorded unit, or else on the place where it showed. One that gives no place was found in the free replay.
function mistakeMarks(entry, view, pixel) {
  const { track, x, y } = entry, row = rowOf(track, view.frame);
  const source = (x === null ? SOURCES : [RECORDED]).find((one) => has(row, one));
  if (source === undefined && x === null) return [];
  const at = project(source === undefined ? [x, y] : pointOf(row, source), view.bottom);
  return [brackets(entry === view.entry ? "mistake" : "mistake other", at, (tracks[track]?.radius ?? game.tile / 2) + 7 * pixel)];
}

function scene(view, pixel) {
  const tick = ticks[view.frame];
  const recent = (then) => then <= tick && tick - then < LINGER;
  const layers = { buildings: [], under: [], bodies: [], ghosts: [], deaths: [], marks: [], labels: [] };
  for (const row of rowsOn[view.frame]) drawUnit(row, view, layers, pixel);
  for (const death of deaths) {
    if (recent(death.tick) && (view.ghost || death.source === RECORDED)) layers.deaths.push(deathMark(death, view));
  }
  const plays = facts.plays.filter(([then, , , kind]) => recent(then) && kind !== "ability");
  return [
    ...Object.values(layers).flat(),
    ...(lists.mistakes?.entries ?? []).filter((mistake) => isUnderWay(mistake, view.frame)).flatMap((mistake) => mistakeMarks(mistake, view, pixel)),
    ...plays.map((play) => playMark(play, view.bottom, pixel)),
  ];
}

const stages = ["board", "closeup"].map((id) => {
  const stage = svg("g");
  byId(id).append(...ground(), stage);
  return stage;
});
byId("board").setAttribute("viewBox", `0 0 ${game.width} ${game.height}`);

let followed = null;

// The close-up is on the clicked ground; else on the chosen unit, until its death has faded; else on
// the worst unit, which it keeps while that one differs, so that the picture holds still.
function subject(view) {
  if (view.focus) return view.focus;
  const tick = ticks[view.frame], place = (row) => pointOf(row, has(row, RECORDED) ? RECORDED : ENGINE);
  const chosen = [lastRow(view.unit, RECORDED, tick), lastRow(view.unit, ENGINE, tick)]
    .find((row) => tick - ticks[rowFrame[row]] <= LINGER);
  if (chosen !== undefined) return place(chosen);
  const worst = worstFirst(view.frame).find((row) => !tracks[rowTrack[row]].tower);
  const kept = rowOf(followed, view.frame);
  const row = kept !== undefined && (rowDiffers[kept] || !rowDiffers[worst]) ? kept : worst;
  followed = rowTrack[row];
  return row === undefined ? [game.width / 2, game.height / 2] : place(row);
}

function drawBoard(view) {
  const [whole, close] = ["board", "closeup"].map((id) => byId(id).getBoundingClientRect());
  const wholePixel = Math.max(game.width / whole.width, game.height / whole.height);
  const closePixel = CLOSEUP / view.zoom / Math.sqrt(close.width * close.height);
  const size = [close.width * closePixel, close.height * closePixel], centre = project(subject(view), view.bottom);
  const corner = [game.width, game.height].map((most, k) => (
    size[k] > most ? (most - size[k]) / 2 : clamp(centre[k] - size[k] / 2, most - size[k])
  ));
  byId("closeup").setAttribute("viewBox", [...corner, ...size].join(" "));
  const names = [0, 1].map((side) => svg(
    "text",
    { class: `home side${side}`, x: 500, y: side === view.bottom ? game.height - 8 * wholePixel : 17 * wholePixel, "font-size": 11 * wholePixel },
    `side ${side}`,
  ));
  stages[0].replaceChildren(box("lens", ...corner, ...size), ...names, ...scene(view, wholePixel));
  stages[1].replaceChildren(...scene(view, closePixel));
  for (const stage of stages) stage.setAttribute("class", showsLaterMistake(view) ? "faded" : "");
  byId("board").setAttribute("aria-label", `The arena at tick ${ticks[view.frame]}, side ${view.bottom} at the bottom`);
  byId("aftermath").textContent = view.ghost && isAftermath(ticks[view.frame])
    ? `From tick ${facts.difference.tick} on, what differs may be a consequence.`
    : "";
}

// The arena's point under the pointer, and the units and deaths that reach it, the nearest first.
function pick(event, view) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(event.currentTarget.getScreenCTM().inverse());
  const point = project([x, y], view.bottom).map(Math.round), tick = ticks[view.frame];
  const living = rowsOn[view.frame].flatMap((row) => (
    SOURCES.filter((source) => has(row, source)).map((source) => ({ source, track: rowTrack[row], point: pointOf(row, source) }))
  ));
  const away = (found) => Math.hypot(found.point[0] - point[0], found.point[1] - point[1]);
  const under = [...living, ...deaths.filter((death) => death.tick <= tick && tick - death.tick < LINGER)]
    .filter((found) => (view.ghost || found.source === RECORDED) && away(found) <= tracks[found.track].radius * 1.3)
    .sort((a, b) => away(a) - away(b));
  return { point, under };
}

const MOST_NAMES = 6;

function drawNames(event, view) {
  const { under } = pick(event, view), tip = byId("names");
  const names = [...new Set(under.map(({ track }) => track))].map((track) => {
    const found = under.filter((one) => one.track === track);
    const where = found.length > 1 ? "" : found[0].source === ENGINE ? "in the engine" : "recorded";
    const remarks = [found.every((one) => deaths.includes(one)) && "dead", where].filter(Boolean).join(", ");
    return html("p", {}, fullNameOf(track), html("span", { class: "quiet" }, remarks && ` ${remarks}`));
  });
  tip.replaceChildren(...names.slice(0, MOST_NAMES), names.length > MOST_NAMES ? `and ${names.length - MOST_NAMES} more` : "");
  tip.hidden = !names.length;
  tip.style.left = `${clamp(event.clientX + 14, document.documentElement.clientWidth - tip.offsetWidth)}px`;
  tip.style.top = `${event.clientY + 14}px`;
}
