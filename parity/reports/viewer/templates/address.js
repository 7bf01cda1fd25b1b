// What is in view, as the part of a link after the #, and back.

const SPEEDS = [0.125, 0.25, 0.5, 1, 2, 4, 8, 16];
const ZOOMS = [0.5, 0.75, 1, 1.5, 2, 3, 4];
const OPENING = lists.mistakes?.entries[0] ?? firsts.difference;
const USUAL = {
  bottom: 0, ghost: true, speed: 1, zoom: 1, columns: false, focus: null, follow: null,
  corrected: Boolean(CORRECTED), list: Object.keys(lists)[0], entry: OPENING,
};

// What going to an entry changes. The close-up follows its unit, unless that is dead or not recorded.
function viewOf(entry, now) {
  return { entry, corrected: entry.corrected ?? now, frame: frameFrom(entry.tick), unit: entry.track, focus: entry.point ?? null };
}

function fragmentOf(view) {
  const unusual = Object.keys(USUAL).filter((name) => view[name] !== USUAL[name]).map((name) => {
    const value = view[name];
    return `&${name}=${typeof value === "boolean" ? Number(value) : value?.key ?? value}`;
  });
  return `#tick=${ticks[view.frame]}${view.unit === null ? "" : `&unit=${view.unit}`}${unusual.join("")}`;
}

// What a link leaves out, or gives wrongly, is as usual. A tick in a gap or outside the battle gives the nearest frame.
function viewFrom(fragment) {
  const asked = new URLSearchParams(fragment.slice(1));
  const among = (name, choices) => choices.find((choice) => String(choice) === asked.get(name)) ?? USUAL[name];
  const tick = Number.parseInt(asked.get("tick"), 10), corrected = Boolean(CORRECTED && among("corrected", [0, 1]));
  const [unit, follow] = ["unit", "follow"].map((name) => {
    const track = Number.parseInt(asked.get(name), 10);
    return (corrected ? CORRECTED : FREE).tracks[track] ? track : null;
  });
  const entry = entries.get(asked.get("entry")) ?? USUAL.entry;
  const focus = /^(-?\d{1,10}),(-?\d{1,10})$/.exec(asked.get("focus"))?.slice(1).map(Number) ?? null;
  const place = Number.isNaN(tick) && entry
    ? viewOf(entry, corrected)
    : { entry, corrected, focus, unit, frame: Number.isNaN(tick) ? 0 : frameNear(tick) };
  return {
    ...place,
    follow,
    bottom: among("bottom", [0, 1]),
    ghost: Boolean(among("ghost", [0, 1])),
    columns: Boolean(among("columns", [0, 1])),
    speed: among("speed", SPEEDS),
    zoom: among("zoom", ZOOMS),
    list: among("list", Object.keys(lists)),
  };
}
