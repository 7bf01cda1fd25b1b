// The battle as sentences: findings, plays and deaths.
//
// An entry has a `tick`, a `track` or null, a `title`, the `lead` that says what happens, and the shorter `brief`
// of its line in a list. It may have a `cause`, its `evidence`, `notes`, and a `point` to look at.
// `corrected` says which replay shows it; a play that both replays hold leaves that open.

const WHERE = ["in the recording", "in the engine"];

const isAftermath = (tick) => facts.difference !== null && tick > facts.difference.tick;
const isUnderWay = ({ tick, end = tick }, frame) => frameFrom(tick) <= frame && frame <= frameFrom(end);
const mistakeInView = ({ entry, frame }) => (entry?.mistake && isUnderWay(entry, frame) ? entry : null);
// Whether the free replay is on the board under a mistake that it does not show.
const hidesMistake = (view) => Boolean(!view.corrected && mistakeInView(view)?.later);
const linkText = (link) => `${nameOf(link.track)} differs in ${link.column}: ${link.detail}`;

function differenceEntry(found) {
  return { ...found, corrected: false, title: "First difference", lead: sentence(linkText(found)) };
}

function divergenceEntry(found) {
  const row = rowOf(found.track, frameFrom(found.tick));
  const parting = isPair(row) ? "is more than a tile off" : `is only ${WHERE[has(row, ENGINE) ? ENGINE : RECORDED]}`;
  const lead = `${capital(nameOf(found.track))} ${parting}.`;
  return { ...found, corrected: false, title: "First divergence", lead, notes: found.onset < found.tick ? [`Its unit-ticks are lost from tick ${found.onset}.`] : [] };
}

function mistakeEntry(mistake, k, all) {
  const { tick, end, card, on, side, cause, parties, summary, suspects, consequences, uncorrected } = mistake;
  const lead = sentence(`${card === facts.unknown ? "An unknown card" : card} ${summary}`);
  const track = parties[0] ?? null, later = facts.difference === null || isAftermath(tick);
  const follow = consequences ? `, and leads to ${countOf(consequences, "later difference")}` : "";
  return {
    ...mistake,
    mistake: true,
    corrected: replay.corrected,
    later,
    track,
    title: `Mistake ${k + 1} of ${all.length}`,
    lead,
    brief: lead,
    point: track === null && mistake.x !== null ? [mistake.x, mistake.y] : null,
    notes: [
      `It shows on ${track === null ? `side ${side}'s ${on}` : nameOf(track)}${end > tick ? ` until tick ${end}` : ""}${follow}.`,
      facts.excuses.includes(cause) && "It is no fault of the engine.",
      suspects.length && `The culprit could also be ${suspects.join(" or ")}.`,
      uncorrected && sentence(`not put right: ${uncorrected}`),
      later && !CORRECTED && facts.noCorrectedRows,
    ].filter(Boolean),
  };
}

function playEntry([tick, side, card, kind, x, y, remarks]) {
  const act = kind === "ability" ? `uses the ability of ${card}` : `${kind === "mirror" ? "mirrors" : "plays"} ${card} at ${x}, ${y}`;
  const brief = `Side ${side} ${act}${remarks && `; ${remarks}`}.`;
  const corrected = tick > FREE.until || undefined;
  return { tick, track: null, corrected, kind: "play", title: "Play", lead: brief, brief, point: kind === "ability" ? null : [x, y] };
}

const lastHp = ({ hp }) => (hp === null ? "" : ` Its last hp was ${figure(hp)}.`);
const deathText = (death, where) => `${capital(where)} it ${death.verb} on tick ${death.tick}, ${death.how}.${lastHp(death)}`;

// How a unit has died by a tick, in each source. A death that both have alike is told once.
function deathTexts(track, tick) {
  const [first, second] = deaths.filter((death) => death.track === track && death.tick <= tick);
  if (second && deathText(first, "") === deathText(second, "")) return [deathText(first, alone ? WHERE[ENGINE] : "in both")];
  return [first, second].filter(Boolean).map((death) => deathText(death, WHERE[death.source]));
}

// Those after a tick, in the replay in view.
function deathEntries(since) {
  const alike = new Map(), { corrected } = replay;
  for (const death of deaths.filter(({ tick }) => tick > since)) {
    const key = `${death.tick} ${death.track} ${death.how}`;
    alike.set(key, [...alike.get(key) ?? [], death]);
  }
  return [...alike.values()].map(([{ tick, track, verb, how, source, point }, twin]) => {
    const brief = `${capital(nameOf(track))} ${verb}${twin ? "" : ` ${WHERE[source]}`}, ${how}.`;
    return { tick, track, corrected, kind: "gone", title: "Death", lead: brief, brief, point, notes: deathTexts(track, Infinity) };
  });
}

useReplay(Boolean(CORRECTED));
const mistakes = facts.mistakes?.map(mistakeEntry), lateDeaths = deathEntries(FREE.until);

useReplay(false);
const firsts = {
  difference: facts.difference && differenceEntry(facts.difference),
  divergence: facts.divergence && divergenceEntry(facts.divergence),
};

function eventEntries() {
  const found = Object.values(firsts).filter(Boolean).map((entry) => ({ ...entry, kind: "found", brief: `${entry.title}. ${entry.lead}` }));
  if (facts.engineEnd !== null) {
    const brief = "The engine ends the battle.";
    found.push({ tick: facts.engineEnd, track: null, corrected: false, kind: "found", title: "End", lead: brief, brief });
  }
  return [...facts.plays.map(playEntry), ...deathEntries(-1), ...lateDeaths, ...found].sort((a, b) => a.tick - b.tick);
}

const lists = {
  ...mistakes && { mistakes: { entries: mistakes, none: "No mistake was found." } },
  events: { entries: eventEntries(), none: "Nothing is played, and nothing dies." },
};

// Each entry by the name that a link gives it, such as `difference` or `mistakes.3`.
const entries = new Map([
  ...Object.entries(firsts).filter(([, entry]) => entry),
  ...Object.entries(lists).flatMap(([name, list]) => list.entries.map((entry, k) => [`${name}.${k + 1}`, entry])),
]);
for (const [key, entry] of entries) entry.key = key;

// What happened since the frame before.
function eventsOn(frame) {
  return lists.events.entries.filter(({ tick }) => tick <= ticks[frame] && (frame === 0 || tick > ticks[frame - 1]));
}
