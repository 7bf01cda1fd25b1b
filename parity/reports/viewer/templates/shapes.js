// The marks that the board is drawn with, and their legend. Points are the screen's, in native units.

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

function arrow(kind, from, [x, y], head) {
  const angle = Math.atan2(y - from[1], x - from[0]);
  const barb = (turn) => `${x - head * Math.cos(angle + turn)} ${y - head * Math.sin(angle + turn)}`;
  return svg("g", { class: kind }, line("", from, [x, y]), svg("path", { d: `M${barb(0.5)}L${x} ${y}L${barb(-0.5)}` }));
}

// The four corners of a square.
function brackets(kind, [x, y], r) {
  const corner = (across, down) => `M${x + across * r / 2} ${y + down * r}H${x + across * r}V${y + down * r / 2}`;
  return svg("path", { class: kind, d: corner(-1, -1) + corner(-1, 1) + corner(1, -1) + corner(1, 1) });
}

const grave = (kind, at, r) => svg("g", { class: `death ${kind}` }, circle("ring", at, r), cross("spot", at, r / 3));

function drawLegend() {
  const middle = [0, 0], slope = [[-8, 6], [8, -6]];
  const entries = alone ? [
    ["the engine's side 0", circle("body side0", middle, 7)],
    ["side 1", circle("body side1", middle, 7)],
    ["target", arrow("aim recorded", ...slope, 6)],
    ["death", grave("recorded", middle, 7)],
  ] : [
    ["recorded, side 0", circle("body side0", middle, 7)],
    ["side 1", circle("body side1", middle, 7)],
    ["engine", circle("ghost side0", middle, 7)],
    ["same unit", line("pair far", ...slope)],
    ["recorded target", arrow("aim recorded", ...slope, 6)],
    ["engine's target", arrow("aim engine", ...slope, 6)],
    ["missing", badge("missing", middle, 8)],
    ["extra", badge("extra", middle, 8)],
    ["recorded death", grave("recorded", middle, 7)],
    ["engine's death", grave("engine", middle, 7)],
    ["from its dealer", svg("g", { class: "death" }, line("blow", ...slope))],
    ...(CORRECTED ? [["recorded move", arrow("move recorded", ...slope, 6)], ["engine's move", arrow("move engine", ...slope, 6)]] : []),
    ...(facts.mistakes?.length ? [["mistake", brackets("mistake", middle, 7)]] : []),
  ];
  byId("legend").append(...entries.map(([words, mark]) => (
    html("li", {}, svg("svg", { viewBox: "-9 -9 18 18", "aria-hidden": true }, mark), words)
  )));
}
