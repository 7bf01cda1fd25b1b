// Holds what is in view, and changes it for the keyboard, the pointer and the address.

const LEAP = 20; // frames, with Shift
const REST = 150; // ms before the address follows; browsers limit how often it may change
const NOTCH = 60; // pixels of the wheel to one step of zoom; a touchpad sends them a few at a time

const view = viewFrom(location.hash);
let animation = null; // the pending animation frame, while playing
let parked = null; // the frame to return to when the pointer leaves the graph
let resting = null;
let wheeled = 0;
let tabbedTo = null; // what the keyboard put the focus on; what a click focuses keeps no keys for itself

function draw() {
  useReplay(view.corrected);
  view.frame = clamp(view.frame, lastFrame());
  // The board comes last, since it takes the room that the text leaves.
  followLists(view);
  drawInspector(view);
  drawGraph(view);
  byId("tick").textContent = ticks[view.frame];
  byId("clock").textContent = clock(ticks[view.frame]);
  byId("standing").textContent = standing(view.frame);
  byId("speed").textContent = `${view.speed}×`;
  byId("zoom").textContent = `${view.zoom}×`;
  byId("play").textContent = animation === null ? "Play" : "Pause";
  byId("corrected")?.setAttribute("aria-pressed", view.corrected);
  byId("free")?.setAttribute("aria-pressed", !view.corrected);
  byId("ghost").setAttribute("aria-pressed", view.ghost);
  byId("flip").setAttribute("aria-pressed", view.bottom === 1);
  drawBoard(view);
}

const address = () => new URL(fragmentOf({ ...view, frame: parked ?? view.frame }), location.href).href;

function change(changes) {
  Object.assign(view, changes);
  parked = null;
  byId("link").textContent = "Copy link";
  byId("address").hidden = byId("names").hidden = true;
  draw();
  if (animation !== null) return;
  byId("spoken").textContent = narration(view);
  clearTimeout(resting);
  resting = setTimeout(() => history.replaceState(null, "", address()), REST);
}

function stopAt(frame, changes = {}) {
  cancelAnimationFrame(animation);
  animation = null;
  change({ frame, ...changes });
}

// Time runs on ticks, so a gap in the recording lasts as long as it did.
function play() {
  const start = view.frame === lastFrame() ? 0 : view.frame;
  let tick = ticks[start], before = null;
  const advance = (now) => {
    // A hidden tab gets no animation frames, and should not leap ahead when it returns.
    tick += Math.min(now - (before ?? now), 250) * view.speed / game.tickMs;
    before = now;
    const frame = frameUpTo(tick);
    if (frame >= lastFrame()) return stopAt(frame);
    animation = requestAnimationFrame(advance);
    if (frame !== view.frame) change({ frame });
  };
  animation = requestAnimationFrame(advance);
  change({ frame: start });
}

const show = (changes) => stopAt(changes.frame, changes);
const choose = (unit) => change({ unit, focus: null });
const stepped = (choices, now, by) => choices[clamp(choices.indexOf(now) + by, choices.length - 1)];
const stepSpeed = (by) => change({ speed: stepped(SPEEDS, view.speed, by) });
const stepZoom = (by) => change({ zoom: stepped(ZOOMS, view.zoom, by) });

function visit(entry) {
  if (!entry) return;
  show(viewOf(entry, view.corrected));
  byId("finding").scrollIntoView({ block: "nearest" }); // on a narrow screen the lists are far below it
}

// A unit that only one replay has does not carry over.
function setReplay(corrected) {
  if (!CORRECTED || corrected === view.corrected) return;
  change({ corrected, unit: view.unit < FREE.recordedTracks ? view.unit : null, follow: null });
}

function stepUnit(by) {
  const order = worstFirst(view.frame).map((row) => rowTrack[row]);
  const at = order.indexOf(view.unit);
  choose(order.at(at < 0 ? Math.min(by, 0) : (at + by) % order.length) ?? null);
}

function chooseTarget(source) {
  const row = rowOf(view.unit, view.frame), target = has(row, source) ? cell(row, source, "target") : null;
  if (tracks[target]) choose(target);
}

function openNextList() {
  const names = Object.keys(lists);
  change({ list: names[(names.indexOf(view.list) + 1) % names.length] });
}

// The clipboard API is absent from a page served over plain HTTP. Where the browser refuses
// this too, the link stays on show, selected, for the reader to copy.
function copyLink() {
  change({});
  const field = Object.assign(byId("address"), { value: address(), hidden: false }), focused = document.activeElement;
  field.select();
  if (!document.execCommand("copy")) return;
  field.hidden = true;
  focused.focus({ preventScroll: true });
  byId("link").textContent = "Copied";
}

// By the id of the button that does the same.
const ACTIONS = {
  play: () => (animation === null ? play() : stopAt(view.frame)),
  back: (event) => stopAt(view.frame - (event.shiftKey ? LEAP : 1)),
  forward: (event) => stopAt(view.frame + (event.shiftKey ? LEAP : 1)),
  start: () => stopAt(0),
  end: () => stopAt(Infinity),
  previous: () => visit(neighbour(view, -1)),
  next: () => visit(neighbour(view, 1)),
  slower: () => stepSpeed(-1),
  faster: () => stepSpeed(1),
  "zoom-in": () => stepZoom(1),
  "zoom-out": () => stepZoom(-1),
  columns: () => change({ columns: !view.columns }),
  corrected: () => setReplay(true),
  free: () => setReplay(false),
  ghost: () => change({ ghost: !view.ghost }),
  flip: () => change({ bottom: 1 - view.bottom }),
  link: copyLink,
};

const KEYS = {
  " ": ACTIONS.play,
  arrowleft: ACTIONS.back,
  arrowright: ACTIONS.forward,
  home: ACTIONS.start,
  end: ACTIONS.end,
  "-": ACTIONS.slower,
  "+": ACTIONS.faster,
  "=": ACTIONS.faster,
  d: () => visit(firsts.difference),
  v: () => visit(firsts.divergence),
  n: ACTIONS.next,
  p: ACTIONS.previous,
  o: openNextList,
  u: (event) => stepUnit(event.shiftKey ? -1 : 1),
  t: (event) => chooseTarget(event.shiftKey ? ENGINE : RECORDED),
  z: (event) => stepZoom(event.shiftKey ? -1 : 1),
  a: ACTIONS.columns,
  escape: () => choose(null),
  c: () => setReplay(!view.corrected),
  f: ACTIONS.flip,
  g: ACTIONS.ghost,
  l: ACTIONS.link,
  "?": () => byId("keys").togglePopover(),
};

function onKey(event) {
  const action = KEYS[event.key.toLowerCase()], { key, target } = event;
  const native = event.ctrlKey || event.metaKey || event.altKey
    || (key === "Escape" && document.querySelector(":popover-open"))
    || (target === tabbedTo && key === " " && target.matches("button"))
    || (target === tabbedTo && key.startsWith("Arrow") && target.matches(".rows") && target.scrollWidth > target.clientWidth);
  if (!action || native) return;
  event.preventDefault();
  action(event);
}

function onButton(event) {
  const button = event.target.closest("button");
  if (!button) return;
  // After a click with the pointer, Space plays; it does not press the button again.
  if (event.detail) button.blur();
  const { entry, list, unit } = button.dataset;
  if (entry) visit(entries.get(entry));
  else if (list) change({ list });
  else if (unit) choose(Number(unit));
  else ACTIONS[button.id]?.(event);
}

function onGraph(event) {
  const flagged = flagUnder(event);
  if (event.buttons & 1) return flagged ? show(viewOf(flagged)) : stopAt(frameUnder(event));
  if (animation !== null) return;
  parked ??= view.frame;
  view.frame = frameUnder(event);
  draw();
}

function onBoard(event) {
  const { point, under } = pick(event, view);
  if (under.length) choose(under[0].track);
  else change({ focus: point });
}

function onWheel(event) {
  event.preventDefault();
  wheeled += event.deltaY;
  if (Math.abs(wheeled) < NOTCH) return;
  stepZoom(-Math.sign(wheeled));
  wheeled = 0;
}

drawLegend();
drawAxis();
drawLists();
show(view);

// The event's own address, since a view that has just come to rest may have written over the page's.
addEventListener("hashchange", ({ newURL }) => show(viewFrom(new URL(newURL).hash)));
addEventListener("resize", draw);
addEventListener("keydown", onKey);
addEventListener("click", onButton);
addEventListener("focusin", ({ target }) => { tabbedTo = target.matches(":focus-visible") ? target : null; });
addEventListener("pointerdown", () => { tabbedTo = null; });
byId("graph").addEventListener("pointermove", onGraph);
byId("graph").addEventListener("pointerdown", onGraph);
byId("graph").addEventListener("pointerleave", () => parked !== null && change({ frame: parked }));
byId("closeup").addEventListener("wheel", onWheel, { passive: false });
for (const board of ["board", "closeup"].map(byId)) {
  board.addEventListener("click", onBoard);
  board.addEventListener("pointermove", (event) => drawNames(event, view));
  board.addEventListener("pointerleave", () => { byId("names").hidden = true; });
}
document.querySelector("main").removeAttribute("aria-busy");
