// Unpacks the stream that viewer.py writes, and answers questions about its rows.

const RECORDED = 0, ENGINE = 1, SOURCES = [RECORDED, ENGINE];
const SOURCE_NAMES = ["recorded", "engine"];

async function inflate(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const unpacked = await inflate(document.getElementById("packed").textContent);
let offset = unpacked.indexOf("\n".charCodeAt(0)) + 1;
const facts = JSON.parse(new TextDecoder().decode(unpacked.subarray(0, offset)));
const game = facts.game;
// Of a recording with an outcome and no frames, the engine's rows stand in both tables, and only they are named.
const alone = facts.outcome !== null, NAMED = alone ? [ENGINE] : SOURCES;

// Values pass 32 bits, where JavaScript's shifts wrap, so this multiplies.
function readNumber() {
  let folded = 0, weight = 1, byte;
  do {
    byte = unpacked[offset++];
    folded += (byte & 127) * weight;
    weight *= 128;
  } while (byte > 127);
  return folded % 2 ? -(folded + 1) / 2 : folded / 2;
}

function readList() {
  const values = new Float64Array(readNumber());
  for (let k = 0; k < values.length; k++) values[k] = readNumber();
  return values;
}

function readSums() {
  const values = readList();
  for (let k = 1; k < values.length; k++) values[k] += values[k - 1];
  return values;
}

function readSeries() {
  const series = { worst: readSums(), mean: readSums(), unscored: readSums(), units: [[], []], towers: [[], []] };
  for (const source of SOURCES) {
    for (const side of [0, 1]) {
      series.units[source][side] = readSums();
      series.towers[source][side] = readSums();
    }
  }
  return series;
}

const allTicks = readSums(), allSeries = facts.replays.map(readSeries);
const allDeaths = facts.deaths.toSorted((a, b) => a.tick - b.tick);

// From here on a frame is an index into `ticks`: those that the board can show.
const shown = readList();
const ticks = allTicks.filter((_, k) => shown[k]);

function readColumn({ rowTrack, rowFrame, rowSources }, source, name, recorded) {
  const values = new Int32Array(rowTrack.length).fill(game.absent);
  const repeats = recorded && readList();
  const steps = readList();
  const moves = name === "x" || name === "y";
  let flag = 0, next = 0, value = 0, step = 0, gap = 0, last = -1;
  for (let row = 0; row < values.length; row++) {
    if (!(rowSources[row] >> source & 1)) continue;
    if (repeats && repeats[flag++]) {
      values[row] = recorded[row];
      continue;
    }
    const since = last >= 0 && rowTrack[last] === rowTrack[row] ? ticks[rowFrame[row]] - ticks[rowFrame[last]] : 0;
    step = steps[next++] + (moves && gap ? Math.floor(step * since / gap) : 0);
    values[row] = value += step;
    gap = since;
    last = row;
  }
  return values;
}

function readReplay(told, k) {
  const rows = { rowTrack: readSums(), rowFrame: readSums(), rowSources: readList(), rowDiffers: readList() };
  const columns = [{}, {}], rowsOn = Array.from(ticks, () => []), corrected = k === 1;
  for (const source of SOURCES) {
    for (const name of told.columnNames[source]) columns[source][name] = readColumn(rows, source, name, columns[RECORDED][name]);
  }
  rows.rowFrame.forEach((frame, row) => rowsOn[frame].push(row));
  const tracks = told.tracks.map(([side, name, label, tower, building, radius]) => (
    { side, name, label, tower, building, radius: radius || (tower ? game.tile : game.tile / 2) }
  ));
  // In the corrected replay a unit dies when the recording says so.
  const deaths = allDeaths.filter(({ tick, source }) => tick <= told.until && (source === RECORDED || !corrected));
  return { ...told, ...rows, corrected, columns, rowsOn, tracks, deaths, series: allSeries[k] };
}

// A recorded unit has one track in both. The corrected replay is undefined where the run has none to show.
const [FREE, CORRECTED] = facts.replays.map(readReplay);

// The replay in view, and its parts. A row or a track is always of this one.
let replay, tracks, deaths, columns, rowsOn, rowTrack, rowFrame, rowSources, rowDiffers;

function useReplay(corrected) {
  replay = corrected ? CORRECTED : FREE;
  ({ tracks, deaths, columns, rowsOn, rowTrack, rowFrame, rowSources, rowDiffers } = replay);
}

const has = (row, source) => row !== undefined && (rowSources[row] >> source & 1) === 1;

// How many of the first `length` indexes pass a test that only a prefix of them passes.
function countWhile(length, passes) {
  let low = 0, high = length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

const frameFrom = (tick) => Math.min(countWhile(ticks.length, (k) => ticks[k] < tick), ticks.length - 1);
const frameUpTo = (tick) => Math.max(countWhile(ticks.length, (k) => ticks[k] <= tick) - 1, 0);
const lastFrame = () => frameUpTo(replay.until);
const rowOf = (track, frame) => rowsOn[frame].find((row) => rowTrack[row] === track);

function frameNear(tick) {
  const before = frameUpTo(tick), after = frameFrom(tick);
  return tick - ticks[before] < ticks[after] - tick ? before : after;
}

// A track's latest row in one source, up to a tick.
function lastRow(track, source, tick) {
  const early = (row) => rowTrack[row] < track || (rowTrack[row] === track && ticks[rowFrame[row]] <= tick);
  for (let row = countWhile(rowTrack.length, early) - 1; rowTrack[row] === track; row--) {
    if (has(row, source)) return row;
  }
  return undefined;
}

const given = (value) => (value === undefined || value === game.absent ? null : value);
const cell = (row, source, name) => given(columns[source][name]?.[row]);
const pointOf = (row, source) => [columns[source].x[row], columns[source].y[row]];
const isPair = (row) => has(row, RECORDED) && has(row, ENGINE);

const distance = ([x, y], [u, v]) => Math.floor(Math.sqrt((x - u) ** 2 + (y - v) ** 2));
const apart = (row) => distance(pointOf(row, RECORDED), pointOf(row, ENGINE));

// A row's move since the frame before, or null where that frame or the unit's row on it is not at hand.
// In the corrected replay the engine was put back on the recorded board in between.
function moveOf(row, source) {
  const frame = rowFrame[row], before = row - 1;
  if (!has(row, source) || rowTrack[before] !== rowTrack[row] || rowFrame[before] !== frame - 1) return null;
  const whose = replay.corrected && has(before, RECORDED) ? RECORDED : source;
  if (!has(before, whose) || !shown[allTicks.indexOf(ticks[frame]) - 1]) return null;
  const from = pointOf(before, whose), [x, y] = pointOf(row, source);
  return { from, by: [x - from[0], y - from[1]], ticks: ticks[frame] - ticks[frame - 1] };
}

// A frame's rows: the one-sided, then the pairs from the farthest apart.
function worstFirst(frame) {
  const badness = (row) => (isPair(row) ? apart(row) + Math.sign(rowDiffers[row]) : Number.MAX_SAFE_INTEGER);
  return rowsOn[frame].toSorted((a, b) => badness(b) - badness(a));
}
