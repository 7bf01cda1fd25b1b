// The battle as sentences: plays, deaths and findings, in order.

const evidenceOf = ({ evidence }) => evidence && ` ${capital(evidence)}.`;
const causeOf = (found) => `Cause: ${found.cause}.${evidenceOf(found)}`;
const differenceText = (found) => `${capital(nameOf(found.track))}, ${found.column}: ${found.detail}.`;
const divergenceText = (found) => `${capital(nameOf(found.track))}, beyond ${game.near} or one-sided from tick ${found.onset}.`;

function episodeText(episode) {
  const end = episode.healed ? `heals after tick ${episode.end}` : "never heals";
  return `${capital(nameOf(episode.track))}; ${countOf(episode.lost, "unit-tick")} lost, ${end}.`;
}

function playEvent([tick, side, card, kind, x, y, remarks]) {
  const act = kind === "ability" ? `uses the ability of ${card}` : `${kind === "mirror" ? "mirrors" : "plays"} ${card} at ${x}, ${y}`;
  return { tick, track: null, kind: "play", text: `Side ${side} ${act}${remarks && `; ${remarks}`}.` };
}

// A death that both sources have on one frame is told once, and so are like deaths on one frame.
function deathEvents() {
  const merged = new Map(), told = new Map();
  for (const { tick, track, source, attackers } of deaths) {
    const key = `${tick} ${track}`;
    if (merged.has(key)) merged.get(key).where = "";
    else merged.set(key, { tick, track, attackers, where: source === ENGINE ? " in the engine" : " in the recording" });
  }
  for (const { tick, track, attackers, where } of merged.values()) {
    const by = [...new Set(attackers.map((attacker) => tracks[attacker].label))].sort().join(", ");
    const words = `${capital(nameOf(track))} ${tracks[track].tower ? "falls" : "dies"}${where}${by && `, attacked by ${by}`}`;
    const count = (told.get(tick + words)?.count ?? 0) + 1;
    told.set(tick + words, { tick, track, count, kind: "gone", text: count > 1 ? `${words} (${count} of them).` : `${words}.` });
  }
  return [...told.values()];
}

function findingEvents() {
  const { difference, divergence, episodes, engineEnd } = facts;
  const finding = (tick, track, text) => ({ tick, track, text, kind: "finding" });
  return [
    difference && finding(difference.tick, difference.track, `First difference. ${differenceText(difference)} ${causeOf(difference)}`),
    divergence && finding(divergence.tick, divergence.track, `First divergence. ${divergenceText(divergence)} ${causeOf(divergence)}`),
    ...episodes.map((episode, k) => finding(episode.start, episode.track, `Episode ${k + 1} begins. ${episodeText(episode)}`)),
    engineEnd !== null && finding(engineEnd, null, "The engine ends the battle."),
  ].filter(Boolean);
}

const events = [...facts.plays.map(playEvent), ...deathEvents(), ...findingEvents()].sort((a, b) => a.tick - b.tick);
let currentEvent = null;

function drawEvents() {
  filled(byId("events"), {}, events.map((event) => {
    const button = jump(event.tick, event.track, html("span", { class: "when" }, String(event.tick)), " ", html("span", {}, event.text));
    event.item = html("li", { class: event.kind }, button);
    return event.item;
  }));
}

function followEvents(view) {
  const latest = events[countWhile(events.length, (k) => events[k].tick <= ticks[view.frame]) - 1]?.item;
  if (latest === currentEvent) return;
  currentEvent?.removeAttribute("aria-current");
  latest?.setAttribute("aria-current", "time");
  currentEvent = latest;
  // The list stays still under a pointer that is choosing from it.
  const list = byId("events");
  if (!list.matches(":hover")) list.scrollTop = latest ? latest.offsetTop - list.clientHeight / 2 : 0;
}

// What happened since the frame before.
function eventsOn(frame) {
  return events.filter(({ tick }) => tick <= ticks[frame] && (frame === 0 || tick > ticks[frame - 1]));
}
