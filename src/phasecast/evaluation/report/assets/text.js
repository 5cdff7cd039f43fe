// Elements, and numbers and times in words.

const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];
const TIME_UNITS = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"]];

/** Make an element. Strings among the children become text, never markup. */
function make(tag, attributes = {}, ...children) {
  const inSvg = tag.startsWith("svg:");
  const element = document.createElementNS(
    `http://www.w3.org/${inSvg ? "2000/svg" : "1999/xhtml"}`,
    tag.replace("svg:", ""),
  );
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function fillTable(table, names, rows) {
  const row = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  const body = make("tbody");
  for (const cells of rows) body.append(row("td", cells));
  table.replaceChildren(make("thead", {}, row("th", names)), body);
}

const count = (number, thing) => `${number.toLocaleString("en")} ${thing}${number === 1 ? "" : "s"}`;
const fixed = (value, digits) => value?.toFixed(digits) ?? "–";
const brief = (value, digits = 4) => Number(value.toPrecision(digits));

/** Write seconds as 1.20 s, 3:05.2 or 12:00:00. */
function clock(seconds) {
  if (seconds < 60) return `${seconds.toFixed(2)} s`;
  const tenths = Math.round(seconds * 10);
  const [hours, minutes] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60];
  const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest.slice(0, 2)}` : `${minutes}:${rest}`;
}

/** Return the unit that a clip's leads are told in, and its step in that unit. Video counts in frames. */
function leadUnit({ rate }) {
  const [seconds, name] = TIME_UNITS.find(([length]) => rate && rate * length < 1.001) ?? [];
  return name ? { name, step: 1 / (rate * seconds) } : { name: "frames", step: 1 };
}

/** Write a number of steps as 30 min, or as 6 frames. */
function duration(clip, steps) {
  const { name, step } = leadUnit(clip);
  return name === "frames" ? count(brief(steps), "frame") : `${brief(steps * step)} ${name}`;
}

/** Name a frame by its number, and by its date or its time in the clip. */
function place({ frame, time, date }) {
  return [`frame ${frame}`, date ?? (time === null ? "" : clock(time))].filter(Boolean).join(" · ");
}
