// Holds what is in view, and changes it for the keyboard, the pointer and the address.

const SPEEDS = [0.125, 0.25, 0.5, 1, 2, 4, 8, 16];
const LEAP = 20; // frames, with Shift
const REST = 150; // ms before the address follows; browsers limit how often it may change

const view = { frame: 0, unit: null, bottom: 0, ghost: true, speed: 1, focus: null };
let animation = null; // the pending animation frame, while playing
let parked = null; // the frame to return to when the pointer leaves the graph
let episode = -1; // the one last jumped to, as several may begin on one frame
let resting = null;

const clamp = (value, most) => Math.min(Math.max(value, 0), most);

function draw() {
  drawBoard(view);
  drawCursor(view);
  drawInspector(view);
  followEvents(view);
  markEpisode(facts.episodes[episode]?.start === ticks[view.frame] ? episode : -1);
  byId("tick").textContent = ticks[view.frame];
  byId("clock").textContent = clock(ticks[view.frame]);
  byId("standing").textContent = standing(view.frame);
  byId("speed").textContent = `${view.speed}×`;
  byId("play").textContent = animation === null ? "Play" : "Pause";
  byId("ghost").setAttribute("aria-pressed", view.ghost);
  byId("flip").setAttribute("aria-pressed", view.bottom === 1);
}

function address() {
  const unit = view.unit === null ? "" : `&unit=${view.unit}`;
  return new URL(`#tick=${ticks[parked ?? view.frame]}${unit}${view.bottom ? "&bottom=1" : ""}`, location.href).href;
}

function change(changes) {
  Object.assign(view, changes);
  parked = null;
  draw();
  byId("link").textContent = "Copy link";
  if (animation !== null) return;
  byId("spoken").textContent = narration(view);
  clearTimeout(resting);
  resting = setTimeout(() => history.replaceState(null, "", address()), REST);
}

function stopAt(frame, changes = {}) {
  cancelAnimationFrame(animation);
  animation = null;
  change({ frame: clamp(frame, ticks.length - 1), ...changes });
}

// Time runs on ticks, so a gap in the recording lasts as long as it did.
function play() {
  const last = ticks.length - 1, start = view.frame === last ? 0 : view.frame;
  let tick = ticks[start], before = null;
  const advance = (now) => {
    // A hidden tab gets no animation frames, and should not leap ahead when it returns.
    tick += Math.min(now - (before ?? now), 250) * view.speed / game.tickMs;
    before = now;
    const frame = frameUpTo(tick);
    if (frame === last) return stopAt(last);
    animation = requestAnimationFrame(advance);
    if (frame !== view.frame) change({ frame });
  };
  animation = requestAnimationFrame(advance);
  change({ frame: start });
}

function visit(found) {
  if (found) stopAt(frameFrom(found.tick), { unit: found.track });
}

function stepEpisode(by) {
  const all = facts.episodes, now = ticks[view.frame];
  let next = by > 0 ? all.findIndex(({ start }) => start >= now) : all.findLastIndex(({ start }) => start < now);
  if (all[episode]?.start === now) next = episode + by;
  if (!all[next]) return;
  episode = next;
  visit({ tick: all[next].start, track: all[next].track });
}

function stepUnit(by) {
  const order = worstFirst(view.frame).map((row) => rowTrack[row]);
  const at = order.indexOf(view.unit);
  change({ unit: order.at(at < 0 ? Math.min(by, 0) : (at + by) % order.length) ?? null });
}

const stepSpeed = (by) => change({ speed: SPEEDS[clamp(SPEEDS.indexOf(view.speed) + by, SPEEDS.length - 1)] });

async function copyLink() {
  change({});
  await navigator.clipboard.writeText(address());
  byId("link").textContent = "Copied";
}

// By the id of the button that does the same.
const ACTIONS = {
  play: () => (animation === null ? play() : stopAt(view.frame)),
  back: (event) => stopAt(view.frame - (event.shiftKey ? LEAP : 1)),
  forward: (event) => stopAt(view.frame + (event.shiftKey ? LEAP : 1)),
  slower: () => stepSpeed(-1),
  faster: () => stepSpeed(1),
  ghost: () => change({ ghost: !view.ghost }),
  flip: () => change({ bottom: 1 - view.bottom }),
  link: copyLink,
};

const KEYS = {
  " ": ACTIONS.play,
  arrowleft: ACTIONS.back,
  arrowright: ACTIONS.forward,
  home: () => stopAt(0),
  end: () => stopAt(Infinity),
  "-": ACTIONS.slower,
  "+": ACTIONS.faster,
  "=": ACTIONS.faster,
  d: () => visit(facts.difference),
  v: () => visit(facts.divergence),
  n: () => stepEpisode(1),
  p: () => stepEpisode(-1),
  u: (event) => stepUnit(event.shiftKey ? -1 : 1),
  escape: () => change({ unit: null, focus: null }),
  f: ACTIONS.flip,
  g: ACTIONS.ghost,
  l: ACTIONS.link,
  "?": () => byId("keys").togglePopover(),
};

function onKey(event) {
  const action = KEYS[event.key.toLowerCase()];
  const native = event.ctrlKey || event.metaKey || event.altKey
    || (event.key === " " && event.target.matches("button, summary:focus-visible"))
    || (event.key === "Escape" && byId("keys").matches(":popover-open"))
    || (event.key.startsWith("Arrow") && event.target.matches(".rows:focus-visible"));
  if (!action || native) return;
  event.preventDefault();
  action(event);
}

function onButton(event) {
  const button = event.target.closest("button");
  if (!button) return;
  // After a click with the pointer, Space plays; it does not press the button again.
  if (event.detail) button.blur();
  const { tick, unit } = button.dataset;
  if (tick === undefined) return ACTIONS[button.id]?.(event);
  episode = [...byId("episodes").children].indexOf(button.parentNode);
  visit({ tick: Number(tick), track: unit === undefined ? view.unit : Number(unit) });
}

function onGraph(event) {
  if (event.buttons & 1) return stopAt(frameUnder(event));
  if (animation !== null) return;
  parked ??= view.frame;
  view.frame = frameUnder(event);
  draw();
}

// A link's tick may lie in a gap, or outside the battle: the nearest frame stands for it.
function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const [tick, unit] = ["tick", "unit"].map((name) => Number.parseInt(asked.get(name), 10));
  const bottom = Number(asked.get("bottom") === "1"), first = facts.difference;
  if (Number.isNaN(tick)) stopAt(first ? frameFrom(first.tick) : 0, { unit: first?.track ?? null, bottom });
  else stopAt(frameNear(tick), { unit: tracks[unit] ? unit : null, bottom });
}

drawLegend();
drawGraph();
drawFindings();
drawEvents();
followAddress();

addEventListener("hashchange", followAddress);
addEventListener("keydown", onKey);
addEventListener("click", onButton);
byId("graph").addEventListener("pointermove", onGraph);
byId("graph").addEventListener("pointerdown", onGraph);
byId("graph").addEventListener("pointerleave", () => parked !== null && change({ frame: parked }));
for (const id of ["board", "closeup"]) {
  byId(id).addEventListener("click", (event) => {
    const { point, unit } = pick(event, view);
    change({ unit, focus: unit === null ? point : null });
  });
}
document.querySelector("main").removeAttribute("aria-busy");
