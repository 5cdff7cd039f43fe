// Line charts in SVG, drawn at the width that they are shown at, so that their text keeps its size.

const MARGIN = { left: 46, right: 12, top: 14, bottom: 34 };

/** Return round numbers from `low` to `high`, about `count` of them, and at least `least` apart. */
function ticks(low, high, count, least = 0) {
  const rough = Math.max((high - low) / count, least);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((factor) => factor * unit).find((size) => size >= rough * 0.999);
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(10)));
}

function extent(values, fromZero) {
  const known = values.filter((value) => value !== null);
  if (!known.length) return [0, 1];
  const low = fromZero ? 0 : known.reduce((a, b) => Math.min(a, b));
  const high = known.reduce((a, b) => Math.max(a, b));
  const room = (high - low) * 0.06 || Math.abs(high) * 0.05 || 1;
  return [fromZero ? 0 : low - room, high + room];
}

class Chart {
  /** `lines` hold a value or null for each of `xs`. `span` is the range of x. A `level` is ruled across. */
  constructor(holder, { title, xs, span, xLabel, lines, height, fromZero = false, level = null }) {
    this.svg = make("svg:svg", { height, role: "img", "aria-label": `${title}, by ${xLabel}` });
    holder.append(make("h3", {}, title), this.svg);
    this.width = this.svg.getBoundingClientRect().width;
    this.span = span[0] < span[1] ? span : [span[0] - 1, span[0] + 1];
    this.range = extent([level, ...lines.flatMap((line) => line.values)], fromZero);
    this.floor = height - MARGIN.bottom;
    this.axes(xLabel);
    if (level !== null) this.rule(level);
    for (const line of lines.toReversed()) this.line(xs, line);
  }

  x(value) {
    const [low, high] = this.span;
    return MARGIN.left + ((value - low) / (high - low)) * (this.width - MARGIN.left - MARGIN.right);
  }

  y(value) {
    const [low, high] = this.range;
    return this.floor - ((value - low) / (high - low)) * (this.floor - MARGIN.top);
  }

  add(tag, attributes, ...children) {
    return this.svg.appendChild(make(`svg:${tag}`, attributes, ...children));
  }

  axes(xLabel) {
    const [x1, x2] = this.span.map((value) => this.x(value));
    for (const value of ticks(...this.range, 5)) {
      const y = this.y(value);
      const text = value && Math.abs(Math.log10(Math.abs(value))) > 4 ? value.toExponential() : value;
      this.add("line", { class: "grid", x1, x2, y1: y, y2: y });
      this.add("text", { x: x1 - 6, y: y + 4, "text-anchor": "end" }, text);
    }
    for (const value of ticks(...this.span, this.width / 60, 1)) {
      this.add("text", { x: this.x(value), y: this.floor + 15, "text-anchor": "middle" }, value);
    }
    this.add("text", { x: (x1 + x2) / 2, y: this.floor + 30, "text-anchor": "middle" }, xLabel);
  }

  rule(level) {
    const [x1, x2] = this.span.map((value) => this.x(value));
    this.add("line", { class: "level", x1, x2, y1: this.y(level), y2: this.y(level) });
  }

  line(xs, { name, values, colour, baseline }) {
    const style = `--line: ${colour}`;
    let d = "";
    values.forEach((value, index) => {
      if (value === null) return;
      const [cx, cy] = [this.x(xs[index]).toFixed(1), this.y(value).toFixed(1)];
      d += `${(values[index - 1] ?? null) === null ? `M${cx} ${cy}` : ""}L${cx} ${cy}`;
      if (xs.length > 24) return;
      this.add("circle", { class: "dot", cx, cy, r: 3, style }, make("svg:title", {}, `${name}: ${value}`));
    });
    this.add("path", { class: baseline ? "line baseline" : "line", d, style });
  }

  shade(first, last) {
    const [x, width] = [this.x(first), Math.max(2, this.x(last) - this.x(first))];
    this.svg.prepend(make("svg:rect", { class: "span", x, width, y: MARGIN.top, height: this.floor - MARGIN.top }));
  }

  /** Pin a rank to a point. */
  mark(at, value, rank) {
    const [x, y] = [this.x(at), this.y(value) - 10];
    this.add("circle", { class: "mark", cx: x, cy: y, r: 8 });
    this.add("text", { class: "rank", x, y: y + 4, "text-anchor": "middle" }, rank);
  }

  /** Show a cursor, and call `seek` with the x of any click. */
  follow(seek) {
    this.cursor = this.add("line", { class: "cursor", y1: MARGIN.top, y2: this.floor });
    this.svg.classList.add("seekable");
    this.svg.addEventListener("click", (event) => {
      const [[low, high], pixel] = [this.span, event.clientX - this.svg.getBoundingClientRect().left];
      seek(low + ((pixel - this.x(low)) / (this.x(high) - this.x(low))) * (high - low));
    });
  }

  point(at) {
    this.cursor?.setAttribute("transform", `translate(${this.x(at)})`);
  }
}
