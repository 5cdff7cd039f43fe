// A clip along time: its surprising moments, and the charts of error and surprise.

let timeCharts = [];

function momentsNote({ moments, events, topSurprise }) {
  if (moments.length) {
    const more = events > moments.length ? ` These are the strongest of ${events}; --events lists them all.` : "";
    return `Where motion, or the error of ${report.models[0]}, was at least ${report.surprising} times the usual. A ring marks the place.${more}`;
  }
  const highest = topSurprise ? ` The highest score was ${topSurprise}, and an event needs ${report.surprising} for three frames.` : "";
  return `Nothing was surprising.${highest}`;
}

function listMoments(clip) {
  $("#moments-note").textContent = momentsNote(clip);
  const items = clip.moments.map((moment, index) => {
    const title = make("b", {}, `${index + 1}. surprise ${moment.score.toFixed(1)}`);
    const when = make("span", { class: "quiet" }, place(player.find(moment.frame) ?? moment));
    const span = `frames ${moment.start} to ${moment.end}, at (${moment.x}, ${moment.y})`;
    const button = make("button", { type: "button" }, title, when, make("span", { class: "quiet" }, span));
    button.disabled = !player.find(moment.frame);
    button.addEventListener("click", () => jump(moment.frame));
    return make("li", {}, button);
  });
  $("#moments").replaceChildren(...items);
}

/** Return the first and last frame of each run that has pictures. */
function pictured(clip) {
  const runs = [];
  for (const { frame } of clip.frames) {
    if (runs.at(-1)?.[1] === frame - 1) runs.at(-1)[1] = frame;
    else runs.push([frame, frame]);
  }
  return runs;
}

function showCoverage(clip) {
  const [frames, excerpts] = [clip.frames.length, count(pictured(clip).length, "excerpt")];
  const held = frames < clip.length ? `The player holds ${count(frames, "frame")}, in ${excerpts} shaded below.` : "";
  $("#coverage").textContent = frames ? held : "This clip has no pictures here. Make a report of it alone to see them.";
}

function drawSeries(clip) {
  const xs = clip.errors[0].map((_, index) => Math.min((index + 0.5) * clip.bucket - 0.5, clip.length - 1));
  const xLabel = clip.bucket > 1 ? `frame (the peak of every ${clip.bucket})` : "frame";
  const shared = { xs, xLabel, span: [0, clip.length - 1], height: 150, fromZero: true };
  const title = [`RMS error ${duration(clip, 1)} ahead`, clip.bars?.values?.units].filter(Boolean).join(", ");
  $("#series").replaceChildren();
  timeCharts = [
    new Chart($("#series"), { ...shared, title, lines: lines(clip.errors) }),
    new Chart($("#series"), { ...shared, title: "Surprise", lines: lines(clip.surprises), level: report.surprising }),
  ];
  for (const chart of clip.frames.length ? timeCharts : []) {
    if (clip.frames.length < clip.length) for (const run of pictured(clip)) chart.shade(...run);
    chart.follow((frame) => jump(nearestMoment(clip, chart, frame) ?? frame));
  }
  clip.moments.forEach(({ frame, score }, index) => timeCharts[1].mark(frame, score, index + 1));
  if (clip.frames.length) pointAt(player.frame);
}

/** On a long clip a pixel is many frames, so a click on a moment's peak means the moment. */
function nearestMoment(clip, chart, at) {
  return clip.moments.find(({ frame }) => Math.abs(chart.x(frame) - chart.x(at)) < 8)?.frame;
}

function pointAt(frame) {
  for (const chart of timeCharts) chart.point(frame);
  $$("#moments button").forEach((button, index) => {
    button.setAttribute("aria-current", player.clip.moments[index]?.frame === frame);
  });
}

function jump(frame) {
  player.seek(frame);
  $("#panels").scrollIntoView({ block: "nearest" });
}
