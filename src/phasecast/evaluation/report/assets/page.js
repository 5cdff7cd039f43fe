// Opens one clip at a time, and ties the page to the keyboard and to its address.

const report = JSON.parse($("#data").textContent);
const LINES = [
  ...report.models.map((name, index) => ({ name, colour: `var(--line-${index})` })),
  { name: "last frame", colour: "var(--quiet)", baseline: true },
];
const lines = (rows) => rows.map((values, index) => ({ ...LINES[index], values }));
const player = new Player(report, pointAt);

// Each fills its part of page.html from a clip. Charts are drawn again when the page's width changes.
const SECTIONS = [showHeading, showVerdict, showCoverage, listMoments, listScores];
const CHARTS = [drawSeries, drawCurves];

function showHeading(clip) {
  document.title = `${clip.name} · phasecast`;
  $("#name").textContent = clip.name;
  $("#facts").textContent = [
    `${count(clip.length, "frame")} of ${clip.size.join("×")}`,
    `${count(clip.forecasts, "forecast")} by ${report.models.join(", ")}`,
  ].join(" · ");
  $$("#clips button").forEach((button, index) => button.setAttribute("aria-current", report.clips[index] === clip));
}

function listFailures() {
  $("#failed").hidden = !report.failures.length;
  $("#failed summary").textContent = `${count(report.failures.length, "clip")} could not be scored`;
  for (const [name, error] of report.failures) $("#failed ul").append(make("li", {}, make("b", {}, name), ` ${error}`));
}

function open(clip) {
  player.load(clip);
  for (const fill of [...SECTIONS, ...CHARTS]) fill(clip);
}

/** Show what the address names. What it lacks, or the report does not have, is as on a fresh page. */
function readAddress() {
  const view = new URLSearchParams(location.hash.slice(1));
  for (const id of ["model", "lead"]) player.choose(id, view.get(id));
  open(report.clips.find(({ name }) => name === view.get("clip")) ?? report.clips[0]);
  player.panels.enlarge(view.get("enlarge"));
  const frame = Number.parseInt(view.get("frame"));
  if (Number.isFinite(frame)) jump(frame);
}

function writeAddress() {
  const { frame, lead, model, panels } = player;
  const clip = report.clips.length > 1 ? player.clip.name : undefined;
  const view = Object.entries({ clip, frame, lead, model, enlarge: panels.enlarged });
  const hash = `#${new URLSearchParams(view.filter(([, value]) => value !== undefined))}`;
  if (hash !== location.hash) history.replaceState(null, "", hash);
}

/** The player's keys work wherever the focus is. Enter presses a button, and up and down change a choice. */
function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const moment = player.clip.moments[Number(event.key) - 1];
  if (event.key === " " && !event.target.matches("summary")) player.toggle();
  else if (step && !event.target.matches(".scroll")) player.step(step);
  else if (moment && player.find(moment.frame)) jump(moment.frame);
  else if (event.key === "Escape") player.panels.enlarge(null);
  else return;
  event.preventDefault();
}

for (const key of $$(".key")) {
  for (const { name, colour, baseline } of LINES) {
    key.append(make("li", { class: baseline ? "baseline" : "", style: `--line: ${colour}` }, name));
  }
}
$("#version").textContent = `Made by phasecast ${report.version}.`;
listClips(open);
listFailures();
readAddress();
addEventListener("hashchange", readAddress);
addEventListener("keydown", onKey);
// As a gesture ends, and not at each frame, since browsers limit how often an address may change.
for (const type of ["click", "change", "keyup"]) addEventListener(type, writeAddress);
new ResizeObserver(() => {
  if (timeCharts[0].width === timeCharts[0].svg.getBoundingClientRect().width) return;
  for (const draw of CHARTS) draw(player.clip);
}).observe($("main"));
