// Draws one frame, on the whole arena and in the close-up. Lengths are in native units.

const LINGER = 20; // ticks for which a death or a play stays on the board
const CLOSEUP = [11 * game.tile, 8 * game.tile];

// Side 0 defends low y, and the screen's y runs down. Flipping turns the board half round.
const project = ([x, y], bottom) => (bottom === 0 ? [x, game.height - y] : [game.width - x, y]);
const line = (kind, [x1, y1], [x2, y2]) => svg("line", { class: kind, x1, y1, x2, y2 });
const circle = (kind, [cx, cy], r) => svg("circle", { class: kind, cx, cy, r });
const box = (kind, x, y, width, height) => svg("rect", { class: kind, x, y, width, height });
const cross = (kind, [x, y], r) => svg("path", { class: kind, d: `M${x - r} ${y - r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}` });

function outline(kind, [x, y], r, square) {
  return square ? box(`${kind} square`, x - r, y - r, 2 * r, 2 * r) : circle(kind, [x, y], r);
}

function badge(kind, [x, y], r) {
  const arm = r * 0.6, upright = kind === "extra" ? `M${x} ${y - arm}v${2 * arm}` : "";
  return svg("g", { class: `badge ${kind}` }, circle("", [x, y], r), svg("path", { d: `M${x - arm} ${y}h${2 * arm}${upright}` }));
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

function deathMark(death, tick, bottom) {
  const place = (track) => {
    const row = lastRow(track, death.source, death.tick);
    return row === undefined ? [] : [project(pointOf(row, death.source), bottom)];
  };
  const attributes = {
    class: `death ${death.source === ENGINE ? "engine" : "recorded"}`,
    "data-track": death.track,
    opacity: 1 - 0.7 * (tick - death.tick) / LINGER,
  };
  return place(death.track).map((at) => svg(
    "g",
    attributes,
    death.attackers.flatMap(place).map((from) => line("blow", from, at)),
    circle("ring", at, tracks[death.track].radius * 1.3),
    cross("spot", at, 150),
  ));
}

function playMark([, side, card, , x, y], bottom) {
  const at = project([x, y], bottom), edge = 3 * game.tile;
  const anchor = at[0] < edge ? "start" : at[0] > game.width - edge ? "end" : "middle";
  return svg("text", { class: `played side${side}`, x: at[0], y: at[1] + 1.3 * game.tile, "text-anchor": anchor }, card);
}

// Adds one unit-tick to the layers.
function drawUnit(row, view, layers, close) {
  const track = rowTrack[row], { side, radius, building, label, tower } = tracks[track];
  const [recorded, engine] = SOURCES.map((source) => (
    has(row, source) && (source === RECORDED || view.ghost) ? project(pointOf(row, source), view.bottom) : null
  ));
  const size = radius * 0.85, chosen = track === view.unit;
  const add = (layer, node) => layers[layer].push(filled(node, { "data-track": track }, []));
  if (recorded) {
    add(building ? "buildings" : "bodies", outline(`body side${side}`, recorded, size, building));
    const hp = cell(row, RECORDED, "hp"), full = cell(row, RECORDED, "max_hp");
    if (hp !== null && full > 0 && hp < full) {
      const left = [recorded[0] - size, recorded[1] + size + 140];
      add("marks", line("drained", left, [recorded[0] + size, left[1]]));
      add("marks", line("health", left, [left[0] + 2 * size * Math.max(hp, 0) / full, left[1]]));
    }
    if (close || building) {
      const letters = tower ? label[0] : label.replace(/ of .*/, "").slice(0, 3);
      add("labels", svg("text", { class: "initials", x: recorded[0], y: recorded[1], "font-size": size * (tower ? 1 : 0.75) }, letters));
    }
  }
  if (engine) add("ghosts", outline(`ghost side${side}`, engine, radius, building));
  if (recorded && engine && apart(row) > 0) {
    add("marks", line(apart(row) > game.far ? "pair far" : "pair", recorded, engine));
    add("marks", circle("pin", engine, close ? 60 : 90));
  }
  const only = recorded ?? engine;
  if (only && !isPair(row)) {
    add("labels", badge(recorded ? "missing" : "extra", [only[0] + size * 0.8, only[1] - size * 0.8], close ? 210 : 330));
  }
  if (!chosen) return;
  [recorded, engine].forEach((at, source) => {
    if (!at) return;
    add("marks", outline("chosen", at, radius + 170, building));
    const target = rowOf(cell(row, source, "target"), view.frame);
    if (has(target, source)) add("marks", line("aim", at, project(pointOf(target, source), view.bottom)));
  });
}

function scene(view, close) {
  const tick = ticks[view.frame];
  const recent = (then) => then <= tick && tick - then < LINGER;
  const layers = { buildings: [], bodies: [], ghosts: [], deaths: [], marks: [], labels: [] };
  for (const row of rowsOn[view.frame]) drawUnit(row, view, layers, close);
  for (const death of deaths) {
    if (recent(death.tick) && (view.ghost || death.source === RECORDED)) layers.deaths.push(...deathMark(death, tick, view.bottom));
  }
  return [
    ...Object.values(layers).flat(),
    ...facts.plays.filter(([then, , , kind]) => recent(then) && kind !== "ability").map((play) => playMark(play, view.bottom)),
  ];
}

const stages = ["board", "closeup"].map((id) => {
  const stage = svg("g");
  byId(id).append(...ground(), stage);
  return stage;
});
byId("board").setAttribute("viewBox", `0 0 ${game.width} ${game.height}`);

let followed = null;

// The close-up is on the chosen unit, until its death has faded; else on the clicked ground; else on
// the worst unit, which it keeps while that one differs, so that the picture holds still.
function subject(view) {
  const tick = ticks[view.frame], place = (row) => pointOf(row, has(row, RECORDED) ? RECORDED : ENGINE);
  const chosen = rowOf(view.unit, view.frame) ?? SOURCES.map((source) => lastRow(view.unit, source, tick))
    .find((row) => tick - ticks[rowFrame[row]] <= LINGER);
  if (chosen !== undefined) return place(chosen);
  if (view.focus) return view.focus;
  const worst = worstFirst(view.frame).find((row) => !tracks[rowTrack[row]].tower);
  const kept = rowOf(followed, view.frame);
  const row = kept !== undefined && (rowDiffers[kept] || !rowDiffers[worst]) ? kept : worst;
  followed = rowTrack[row];
  return row === undefined ? [game.width / 2, game.height / 2] : place(row);
}

function drawBoard(view) {
  const centre = project(subject(view), view.bottom);
  const corner = [game.width, game.height].map((most, k) => (
    Math.min(Math.max(centre[k] - CLOSEUP[k] / 2, 0), most - CLOSEUP[k])
  ));
  byId("closeup").setAttribute("viewBox", [...corner, ...CLOSEUP].join(" "));
  const names = [0, 1].map((side) => svg(
    "text",
    { class: `home side${side}`, x: 400, y: side === view.bottom ? game.height - 500 : 1000 },
    `side ${side}`,
  ));
  stages[0].replaceChildren(box("lens", ...corner, ...CLOSEUP), ...names, ...scene(view, false));
  stages[1].replaceChildren(...scene(view, true));
  byId("board").setAttribute("aria-label", `The arena at tick ${ticks[view.frame]}, side ${view.bottom} at the bottom`);
}

// The arena's point under the pointer, and the nearest unit that reaches it, or null.
function pick(event, view) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(event.currentTarget.getScreenCTM().inverse());
  const point = project([x, y], view.bottom);
  let unit = null, least = Infinity;
  for (const row of rowsOn[view.frame]) {
    for (const source of SOURCES) {
      if (!has(row, source) || (source === ENGINE && !view.ghost)) continue;
      const [u, v] = pointOf(row, source), away = Math.hypot(u - point[0], v - point[1]);
      if (away < least && away <= tracks[rowTrack[row]].radius * 1.5) [unit, least] = [rowTrack[row], away];
    }
  }
  return { point, unit };
}

function drawLegend() {
  const middle = [0, 0];
  const entries = [
    ["side 0", circle("body side0", middle, 7)],
    ["side 1", circle("body side1", middle, 7)],
    ["engine", circle("ghost side0", middle, 7)],
    ["pair", line("pair far", [-8, 5], [8, -5])],
    ["missing", badge("missing", middle, 8)],
    ["extra", badge("extra", middle, 8)],
    ["death", svg("g", { class: "death recorded" }, circle("ring", middle, 7), cross("spot", middle, 2.5))],
    ["in engine", svg("g", { class: "death engine" }, circle("ring", middle, 7), cross("spot", middle, 2.5))],
  ];
  byId("legend").append(...entries.map(([words, mark]) => (
    html("li", {}, svg("svg", { viewBox: "-9 -9 18 18", "aria-hidden": true }, mark), words)
  )));
}
