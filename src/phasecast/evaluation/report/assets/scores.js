// Scores by lead, and which model wins. Rows of scores are the models' in order, and then the last frame's.

const digitsOf = (name) => (name === "psnr" ? 2 : 4);
const amount = (name, value) => `${Math.abs(value).toFixed(digitsOf(name))}${name === "psnr" ? " dB" : ""}`;
const isTie = (name, margin) => !Number(margin.toFixed(digitsOf(name)));
const winner = (...text) => make("span", { class: "winner" }, ...text);

/** Return the `best` of some scores and the `next`, by index, and the `margin`; null unless two are known. */
function contest(scores) {
  const [best, next] = [...scores.keys()].filter((at) => scores[at] !== null).sort((a, b) => scores[b] - scores[a]);
  return next === undefined ? null : { best, next, margin: scores[best] - scores[next] };
}

/** The models compete with each other. A single one competes with the last frame. */
const rivals = (scores) => scores.slice(0, Math.max(2, report.models.length));

/** Return each row's mean, over the leads at which every row has a score. */
function means(rows) {
  const leads = [...rows[0].keys()].filter((lead) => rows.every((row) => row[lead] !== null));
  return rows.map((row) => (leads.length ? leads.reduce((sum, lead) => sum + row[lead], 0) / leads.length : null));
}

/** Say who wins a score on average over the leads, and by how much. */
function verdict(clip, name) {
  const result = contest(rivals(means(clip.curves[name])));
  if (!result) return "";
  const [best, next] = [result.best, result.next].map((line) => LINES[line].name);
  if (isTie(name, result.margin)) return `${best} ties with ${next}`;
  return make("span", {}, winner(`★ ${best}`), ` beats ${next} by ${amount(name, result.margin)}`);
}

function showVerdict(clip) {
  const scores = means(clip.curves.psnr);
  const result = contest(rivals(scores));
  $("#verdict").replaceChildren();
  $$("#model label").forEach((label, model) => {
    label.querySelector(".winner")?.remove();
    if (model === result?.best && !isTie("psnr", result.margin)) label.append(winner(" ★"));
  });
  if (!result) return;
  $("#verdict").append(verdict(clip, "psnr"), " in mean PSNR.");
  if (report.models.length < 2) return;
  const gain = scores[result.best] - scores.at(-1);
  const standing = isTie("psnr", gain) ? "level with" : `${amount("psnr", gain)} ${gain > 0 ? "above" : "below"}`;
  $("#verdict").append(` It is ${standing} repeating the last frame.`);
}

function gainAt({ curves: { psnr } }, model, index) {
  if (psnr[model][index] === null || psnr.at(-1)[index] === null) return "–";
  const decibels = psnr[model][index] - psnr.at(-1)[index];
  return `${decibels < 0 ? "" : "+"}${decibels.toFixed(2)}`;
}

function listClips(choose) {
  $("#overview").hidden = report.clips.length < 2;
  $("#overview-note").textContent =
    `Each model's gain in PSNR over the last frame, in dB, at lead ${report.leads.join(" / ")}.`;
  const rows = report.clips.map((clip) => {
    const button = make("button", { type: "button" }, clip.name);
    button.addEventListener("click", () => choose(clip));
    const gains = report.models.map((_, model) => report.leads.map((lead) => gainAt(clip, model, lead - 1)));
    return [button, ...gains.map((pair) => pair.join(" / ")), verdict(clip, "psnr"), fixed(clip.topSurprise || null, 1)];
  });
  fillTable($("#clips"), ["Clip", ...report.models, "Mean of the leads", "Top surprise"], rows);
}

function scoreCell(name, scores, line) {
  const [text, result] = [fixed(scores[line], digitsOf(name)), contest(rivals(scores))];
  if (line !== result?.best || isTie(name, result.margin)) return text;
  return winner(`★ (+${result.margin.toFixed(digitsOf(name))}) ${text}`);
}

function listScores(clip) {
  const names = Object.keys(clip.curves);
  const cells = (line, index) => names.map((name) => scoreCell(name, clip.curves[name].map((row) => row[index]), line));
  const rows = clip.leads.flatMap((lead, index) =>
    LINES.map(({ name }, line) => [duration(clip, lead), name, ...cells(line, index)]),
  );
  fillTable($("#scores"), ["Lead", "Forecast", ...names.map((name) => report.titles[name])], rows);
  const valued = (value) => `${brief(value, 6)} ${clip.bars?.values?.units ?? ""}`.trim();
  const events = () => `; CSI and FSS of values from ${valued(report.threshold)}, FSS in windows of ${report.window} pixels`;
  $("#leads-note").textContent =
    `Higher is better, and a margin is the mean over the leads. Values from ${brief(clip.range[0], 6)} ` +
    `to ${valued(clip.range[1])}${report.threshold === null ? "" : events()}.`;
}

function drawCurves(clip) {
  const [curves, unit] = [Object.entries(clip.curves), leadUnit(clip)];
  const xs = clip.leads.map((lead) => brief(lead * unit.step));
  const shared = { xs, span: [xs[0], xs.at(-1)], xLabel: `lead, ${unit.name}`, height: 220 };
  $("#curves").replaceChildren(...curves.map(() => make("div")));
  curves.forEach(([name, rows], index) => {
    const chart = new Chart($("#curves").children[index], { ...shared, title: report.titles[name], lines: lines(rows) });
    chart.svg.before(make("p", {}, verdict(clip, name)));
  });
}
