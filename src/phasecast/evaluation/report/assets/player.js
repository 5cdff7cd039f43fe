// The controls that choose a model and a lead, and that move through a clip's pictured frames.

const FASTEST = 15; // frames a second; any faster and a short excerpt is over before it is seen
const SLOWEST = 4;
const HOLD = 900; // milliseconds that play rests after a jump, so that its cue can be read

class Player {
  constructor(report, onFrame) {
    Object.assign(this, { report, onFrame, panels: new Panels(report.wheel), frames: [], timer: null });
    this.choice("model", report.models);
    this.choice("lead", report.leads);
    $("#play").addEventListener("click", () => this.toggle());
    $("#previous").addEventListener("click", () => this.step(-1));
    $("#next").addEventListener("click", () => this.step(1));
    $("#scrubber").addEventListener("input", (event) => this.stopAt(event.target.valueAsNumber));
  }

  choice(id, values) {
    $(`#${id}`).hidden = values.length < 2;
    for (const value of values) {
      const input = make("input", { type: "radio", name: id, value, autocomplete: "off" });
      input.addEventListener("change", () => this.show(this.index));
      $(`#${id}`).append(make("label", {}, input, make("span", {}, value)));
    }
    this.choose(id, null);
  }

  /** Check the "model" or "lead" of a value, or else the first. */
  choose(id, value) {
    const inputs = $$(`#${id} input`);
    (inputs.find((input) => input.value === value) ?? inputs[0]).checked = true;
  }

  get model() {
    return $("#model input:checked").value;
  }

  get lead() {
    return Number($("#lead input:checked").value);
  }

  get frame() {
    return this.frames[this.index]?.frame;
  }

  load(clip) {
    this.pause();
    Object.assign(this, { clip, frames: clip.frames });
    $("#player").hidden = !this.frames.length;
    if (!this.frames.length) return;
    this.panels.load(clip);
    $$("#lead span").forEach((label, index) => (label.textContent = duration(clip, this.report.leads[index])));
    const last = ($("#scrubber").max = this.frames.length - 1);
    const jumps = [...this.frames.keys()].filter((index) => this.skipped(index));
    $("#gaps").replaceChildren(...jumps.map((index) => make("i", { style: `left: ${(100 * (index - 0.5)) / last}%` })));
    const farthest = `prediction 0 ${this.report.leads.at(-1)}`;
    this.show(this.frames.findIndex((frame) => farthest in frame.pictures));
  }

  /** Return the frame of a number, if it has pictures. */
  find(number) {
    return this.frames.find(({ frame }) => frame === number);
  }

  /** Count the clip's frames between a pictured frame and the one before it. */
  skipped(index) {
    return index ? this.frames[index].frame - this.frames[index - 1].frame - 1 : 0;
  }

  /** Go to the pictured frame that is nearest to a frame of the clip. */
  seek(number) {
    const distances = this.frames.map(({ frame }) => Math.abs(frame - number));
    this.stopAt(distances.indexOf(Math.min(...distances)));
  }

  step(by) {
    const [from, to] = [this.index, this.index + by];
    this.stopAt(to);
    if (to in this.frames) this.cue(this.skipped(Math.max(from, to)), by > 0 ? "Skipped" : "Back over");
  }

  stopAt(index) {
    this.pause();
    this.show(index);
  }

  toggle() {
    if (this.timer !== null || !this.frames.length) return this.pause();
    const period = 1000 / Math.min(Math.max(this.clip.rate ?? 10, SLOWEST), FASTEST);
    const advance = () => {
      this.show((this.index + 1) % this.frames.length);
      const skipped = this.skipped(this.index);
      this.cue(skipped, "Skipped");
      this.timer = setTimeout(advance, skipped ? HOLD : period);
    };
    this.timer = setTimeout(advance, period);
    $("#play").textContent = "Pause";
  }

  pause() {
    clearTimeout(this.timer);
    this.timer = null;
    $("#play").textContent = "Play";
  }

  cue(skipped, verb) {
    $("#jump").hidden = !skipped;
    $("#jump").textContent = skipped ? `${verb} ${count(skipped, "frame")}` : "";
  }

  show(index) {
    if (!this.frames.length) return;
    this.index = Math.min(Math.max(index, 0), this.frames.length - 1);
    const shown = this.frames[this.index];
    this.panels.show(shown, this.report.models.indexOf(this.model), this.lead);
    this.cue(0);
    $("#scrubber").value = this.index;
    $("#scrubber").setAttribute("aria-valuetext", place(shown));
    $("#position").textContent = place(shown);
    this.onFrame(shown.frame);
  }
}
