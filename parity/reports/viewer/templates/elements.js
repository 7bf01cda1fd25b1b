// Makes elements and words. Whatever comes from a recording enters the page as a text node.

const byId = (id) => document.getElementById(id);
const SVG = byId("board").namespaceURI;

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) node.append(child);
  return node;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) => filled(document.createElementNS(SVG, tag), attributes, children);

const FIGURES = new Intl.NumberFormat("en");
const figure = (value) => (value === null ? "n/a" : FIGURES.format(value));
const countOf = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
const labelOf = (track) => `${tracks[track].name} #${track}`;
const nameOf = (track) => `side ${tracks[track].side}'s ${labelOf(track)}`;
const fullNameOf = (track) => `Side ${tracks[track].side}'s ${tracks[track].label} #${track}`;
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const sentence = (text) => text && `${capital(text).replace(/\.$/, "")}.`;
const clamp = (value, most) => Math.min(Math.max(value, 0), most);

function clock(tick) {
  const ms = tick * game.tickMs;
  return `${Math.floor(ms / 60000)}:${(ms % 60000 / 1000).toFixed(2).padStart(5, "0")}`;
}
