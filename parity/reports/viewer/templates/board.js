// Draws one frame, on the whole arena and in the close-up. Lengths are in native units; `pixel` is one pixel's.

const LINGER = 20; // ticks for which a death or a play stays on the board
const CLOSEUP = 9 * game.tile; // the side of a square as large as the close-up, unzoomed
const MARGIN = 1.5 * game.tile; // that the close-up keeps around a mistake's units
const MOVE = 100; // pixels that the longer of two moves is drawn, at the least

// Side 0 defends low y, and the screen's y runs down. Flipping turns the board half round.
const project = ([x, y], bottom) => (bottom === 0 ? [x, game.height - y] : [game.width - x, y]);

const placeOf = (row) => pointOf(row, has(row, RECORDED) ? RECORDED : ENGINE);

// A unit's row on a frame, or its last until its death has faded.
function recentRow(track, frame) {
  const last = SOURCES.map((source) => lastRow(track, source, ticks[frame]));
  return rowOf(track, frame) ?? last.find((row) => ticks[frame] - ticks[rowFrame[row]] <= LINGER);
}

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
// `reach` is half of the width and the height that it takes.
function tag(kind, track, at, radius, pixel) {
  const { name, tower, side } = tracks[track], size = Math.min(Math.max(radius * 0.7, 8 * pixel), 13 * pixel);
  const start = name.slice(0, tower ? 1 : Math.max(Math.floor(2.4 * radius / size) - 1, 3));
  const lines = radius > 14 * pixel ? [start, String(track)] : radius > 4.5 * pixel ? [String(track)] : [];
  const texts = lines.map((words, k) => svg("text", { x: at[0], y: at[1] + (k - (lines.length - 1) / 2) * size, "font-size": size }, words));
  const reach = [0.35 * size * Math.max(0, ...lines.map((words) => words.length)), size * lines.length / 2];
  return { track, at, reach, node: svg("g", { class: `tag ${kind} side${side}`, "data-track": track }, texts) };
}

// Part of an id reads as another id, so a tag is drawn whole or not at all. The chosen unit's goes first, then the topmost.
function wholeTags(tags, view) {
  const kept = [], overlap = (a, b) => [0, 1].every((k) => Math.abs(a.at[k] - b.at[k]) < a.reach[k] + b.reach[k]);
  for (const one of tags.toReversed().sort((a, b) => (b.track === view.unit) - (a.track === view.unit))) {
    if (!kept.some((other) => overlap(one, other))) kept.push(one);
  }
  return kept.map(({ node }) => node);
}

// Each source's move of the chosen unit, where the two differ in the corrected replay. A step is a few pixels, so
// both are drawn `times` as long.
function movesOf(view, pixel) {
  const row = rowOf(view.unit, view.frame), moves = SOURCES.map((source) => moveOf(row, source));
  if (!replay.corrected || !view.ghost || moves.includes(null) || !apart(row)) return null;
  return { moves, times: Math.ceil(MOVE * pixel / Math.max(...moves.map(({ by }) => Math.hypot(...by)))) };
}

function moveMarks({ moves, times }, view, pixel) {
  return moves.map(({ from, by }, source) => {
    const kind = `move ${SOURCE_NAMES[source]}`, to = from.map((value, k) => value + by[k] * times);
    const [tail, head] = [from, to].map((point) => project(point, view.bottom));
    return by.some(Boolean) ? arrow(kind, tail, head, 9 * pixel) : circle(kind, tail, 4 * pixel);
  });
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
    add(building ? "buildings" : "bodies", outline(`body side${side}`, recorded, size, building));
    layers.tags.push(tag("recorded", track, recorded, size, pixel));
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
    layers.tags.unshift(tag("engine replayed", track, engine, size, pixel));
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

// On each of its units, or else on the place where it showed. Another mistake than the chosen one marks only its own.
function mistakeMarks(entry, view, pixel) {
  const { parties, x, y } = entry, chosen = entry === view.entry, own = entry.corrected === replay.corrected;
  return (chosen && parties.length ? parties : [entry.track]).flatMap((track, k) => {
    const row = own || track < FREE.recordedTracks ? recentRow(track, view.frame) : undefined;
    if (row === undefined && (k || x === null || ticks[view.frame] > entry.tick)) return [];
    const at = project(row === undefined ? [x, y] : placeOf(row), view.bottom), radius = tracks[rowTrack[row]]?.radius ?? game.tile / 2;
    return [brackets(`mistake${k ? " party" : chosen ? "" : " other"}`, at, radius + 7 * pixel)];
  });
}

// `moved` has the moves to draw, if any.
function scene(view, pixel, moved) {
  const tick = ticks[view.frame];
  const recent = (then) => then <= tick && tick - then < LINGER;
  const layers = { buildings: [], under: [], bodies: [], ghosts: [], deaths: [], marks: [], tags: [], labels: [] };
  for (const row of rowsOn[view.frame]) drawUnit(row, view, layers, pixel);
  for (const death of deaths) {
    if (recent(death.tick) && (view.ghost || death.source === RECORDED)) layers.deaths.push(deathMark(death, view));
  }
  if (moved) layers.marks.push(...moveMarks(moved, view, pixel));
  layers.tags = wholeTags(layers.tags, view);
  const plays = facts.plays.filter(([then, , , kind]) => recent(then) && kind !== "ability");
  return [
    ...Object.values(layers).flat(),
    ...(mistakes ?? []).filter((mistake) => isUnderWay(mistake, view.frame)).flatMap((mistake) => mistakeMarks(mistake, view, pixel)),
    ...plays.map((play) => playMark(play, view.bottom, pixel)),
  ];
}

const stages = ["board", "closeup"].map((id) => {
  const stage = svg("g");
  byId(id).append(...ground(), stage);
  return stage;
});
byId("board").setAttribute("viewBox", `0 0 ${game.width} ${game.height}`);

// The points that the close-up holds; the first always. They are the clicked ground; else the chosen unit, until its death
// has faded, with the other units of its mistake; else the worst unit. `view.follow` keeps that one while it differs, so
// that the picture holds still.
function subjects(view) {
  const { follow, frame } = view;
  view.follow = null;
  if (view.focus) return [view.focus];
  const chosen = recentRow(view.unit, frame);
  if (chosen !== undefined) {
    const mistake = mistakeInView(view), parties = mistake?.track === view.unit ? mistake.parties : [];
    const sources = hidesMistake(view) ? [RECORDED] : SOURCES, rows = parties.map((track) => recentRow(track, frame));
    return [placeOf(chosen), ...rows.flatMap((row) => sources.filter((source) => has(row, source)).map((source) => pointOf(row, source)))];
  }
  const worst = worstFirst(frame).find((row) => !tracks[rowTrack[row]].tower), kept = rowOf(follow, frame);
  const row = kept !== undefined && (rowDiffers[kept] || !rowDiffers[worst]) ? kept : worst;
  view.follow = rowTrack[row] ?? null;
  return [row === undefined ? [game.width / 2, game.height / 2] : placeOf(row)];
}

// Where the close-up lies on the board. Unzoomed, it widens until it holds all of its points.
function lensOf(view, { width, height }) {
  const points = subjects(view).map((point) => project(point, view.bottom));
  const [low, high] = [Math.min, Math.max].map((end) => [0, 1].map((k) => end(...points.map((point) => point[k]))));
  const holding = [width, height].map((pixels, k) => (high[k] - low[k] + 2 * MARGIN) / pixels);
  const pixel = Math.max(CLOSEUP / Math.sqrt(width * height), ...holding) / view.zoom, size = [width * pixel, height * pixel];
  const corner = [game.width, game.height].map((most, k) => {
    const room = Math.max(size[k] / 2 - MARGIN, 0), first = points[0][k];
    const centre = Math.min(Math.max((low[k] + high[k]) / 2, first - room), first + room);
    return size[k] > most ? (most - size[k]) / 2 : clamp(centre - size[k] / 2, most - size[k]);
  });
  return { corner, size, pixel };
}

function caption(view, moved) {
  if (!view.ghost) return "";
  if (replay.corrected) {
    const longer = moved?.times > 1 ? ` The two moves are drawn ${moved.times} times as long.` : "";
    return `The engine is one frame on from the recorded board.${longer}`;
  }
  return isAftermath(ticks[view.frame]) ? `From tick ${facts.difference.tick} on, what differs may be a consequence.` : "";
}

function drawBoard(view) {
  const [whole, close] = ["board", "closeup"].map((id) => byId(id).getBoundingClientRect());
  const wholePixel = Math.max(game.width / whole.width, game.height / whole.height);
  const { corner, size, pixel } = lensOf(view, close), moved = movesOf(view, pixel);
  byId("closeup").setAttribute("viewBox", [...corner, ...size].join(" "));
  const names = [0, 1].map((side) => svg(
    "text",
    { class: `home side${side}`, x: 500, y: side === view.bottom ? game.height - 8 * wholePixel : 17 * wholePixel, "font-size": 11 * wholePixel },
    `side ${side}`,
  ));
  stages[0].replaceChildren(box("lens", ...corner, ...size), ...names, ...scene(view, wholePixel));
  stages[1].replaceChildren(...scene(view, pixel, moved));
  stages[0].setAttribute("class", hidesMistake(view) ? "faded" : "");
  stages[1].setAttribute("class", hidesMistake(view) ? "faded" : moved ? "moving" : "");
  byId("board").setAttribute("aria-label", `The arena at tick ${ticks[view.frame]}, side ${view.bottom} at the bottom`);
  byId("caption").textContent = caption(view, moved);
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
    const where = alone || found.length > 1 ? "" : found[0].source === ENGINE ? "in the engine" : "recorded";
    const remarks = [found.every((one) => deaths.includes(one)) && "dead", where].filter(Boolean).join(", ");
    return html("p", {}, fullNameOf(track), html("span", { class: "quiet" }, remarks && ` ${remarks}`));
  });
  tip.replaceChildren(...names.slice(0, MOST_NAMES), names.length > MOST_NAMES ? `and ${names.length - MOST_NAMES} more` : "");
  tip.hidden = !names.length;
  tip.style.left = `${clamp(event.clientX + 14, document.documentElement.clientWidth - tip.offsetWidth)}px`;
  tip.style.top = `${event.clientY + 14}px`;
}
