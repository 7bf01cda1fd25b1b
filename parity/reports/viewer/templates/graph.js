// Draws the graph: distance, units and tower hp over the whole battle, with the readings at one frame.

const firstTick = allTicks[0], tickSpan = Math.max(allTicks.at(-1) - firstTick, 1);
const share = (tick) => (tick - firstTick) / tickSpan;

const FLAG_REACH = 6; // pixels to either side of a flag in which a click is on it

const bySide = (lists) => [0, 1].map((side) => ({
  name: `side ${side}`,
  kind: `side${side}`,
  lists: NAMED.map((source) => lists[source][side]),
}));

const strokes = () => (alone ? [] : SOURCE_NAMES).map((name) => html("span", { class: `stroke ${name}` }, name));

// Each reading has one list, or the recording's and then the engine's.
const lanesOf = (series) => [
  {
    id: "error",
    title: "Distance",
    key: [" between partners"],
    least: game.far,
    // A square root keeps an error of 250 visible beside one of many tiles.
    bend: Math.sqrt,
    readings: [
      { name: "worst", kind: "worst", lists: [series.worst] },
      { name: "mean", kind: "mean", lists: [series.mean] },
    ],
  },
  { id: "units", title: "Units", key: strokes(), least: 1, bend: Number, readings: bySide(series.units) },
  { id: "towers", title: "Tower hp", key: strokes(), least: 1, bend: Number, readings: bySide(series.towers) },
].filter((lane) => !alone || lane.id !== "error");

// A step line, broken where the value is not given.
function trace(list, height) {
  let path = "", last = null;
  list.forEach((value, k) => {
    const x = allTicks[k] - firstTick, y = given(value) === null ? null : height(value);
    if (y !== last) path += (last === null ? "" : `H${x}`) + (y === null ? "" : last === null ? `M${x} ${y}` : `V${y}`);
    last = y;
  });
  return last === null ? path : `${path}H${allTicks[list.length - 1] - firstTick}`;
}

function drawLane(lane) {
  const top = lane.readings.flatMap((reading) => reading.lists)
    .reduce((most, list) => list.reduce((a, b) => Math.max(a, b), most), lane.least);
  const height = (value) => (96 - 90 * lane.bend(value) / lane.bend(top)).toFixed(1);
  const paths = lane.readings.flatMap(({ kind, lists }) => lists.map((list, source) => (
    svg("path", { class: `trace ${kind}${source === ENGINE ? " engine" : ""}`, d: trace(list, height) })
  )));
  const empty = paths.every((path) => !path.getAttribute("d"));
  if (lane.id === "error") paths.unshift(line("limit", [0, height(game.near)], [tickSpan, height(game.near)]));
  return html(
    "div",
    { class: "lane", id: `${lane.id}-lane` },
    svg("svg", { viewBox: `0 0 ${tickSpan} 100`, preserveAspectRatio: "none" }, paths),
    html("span", { class: "top", title: "The top of this lane" }, empty ? "n/a" : figure(top)),
  );
}

function placed(node, tick) {
  node.style.left = `${100 * share(tick)}%`;
  return node;
}

function drawAxis() {
  const flags = (mistakes ?? []).map(({ tick }) => placed(html("i", { class: "flag" }), tick));
  const every = [1, 5, 20, 100, 200, 500, 1000, 2000].find((step) => tickSpan / step <= 8) ?? 5000;
  const marks = [];
  for (let tick = Math.ceil(firstTick / every) * every; share(tick) < 0.96; tick += every) {
    marks.push(placed(html("span", {}, String(tick)), tick));
  }
  byId("flags").append(...flags);
  byId("axis").append(...marks);
  filled(byId("graph"), { "aria-valuemin": firstTick, "aria-valuemax": allTicks.at(-1) }, []);
}

function drawLanes(lanes) {
  byId("lanes").replaceChildren(...lanes.map(drawLane));
  byId("readings").replaceChildren(...lanes.map((lane) => html(
    "div",
    { id: `${lane.id}-readings` },
    html("p", {}, html("b", {}, lane.title), html("span", { class: "quiet" }, lane.key)),
    html("p", {}, lane.readings.map((reading) => {
      reading.output = html("span");
      // The sides' colours are in the legend, and their names would not fit.
      const name = html("span", { class: lane.id === "error" ? "" : "unseen" }, `${reading.name} `);
      return html("span", { class: `reading ${reading.kind}` }, name, reading.output);
    })),
  )));
}

let graphed = {};

function drawGraph(view) {
  if (graphed.replay !== replay) {
    graphed = { replay, lanes: lanesOf(replay.series) };
    drawLanes(graphed.lanes);
  }
  const tick = ticks[view.frame], at = allTicks.indexOf(tick);
  placed(byId("cursor"), tick);
  filled(byId("graph"), { "aria-valuenow": tick, "aria-valuetext": `tick ${tick}, ${clock(tick)}` }, []);
  for (const { output, lists } of graphed.lanes.flatMap((lane) => lane.readings)) {
    output.textContent = lists.map((list) => figure(given(list[at]))).join(" / ");
  }
}

function frameUnder(event) {
  const { left, width } = byId("graph").getBoundingClientRect();
  return frameNear(firstTick + tickSpan * (event.clientX - left) / width);
}

// The mistake whose flag is nearest to the pointer, if that is among the flags.
function flagUnder(event) {
  const { left, width, bottom } = byId("flags").getBoundingClientRect();
  const away = ({ tick }) => Math.abs(left + width * share(tick) - event.clientX);
  const near = event.clientY <= bottom ? (mistakes ?? []).filter((mistake) => away(mistake) <= FLAG_REACH) : [];
  return near.sort((a, b) => away(a) - away(b))[0];
}
