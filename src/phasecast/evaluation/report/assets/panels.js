// The pictures of one frame, with their colour bars. One of them may be enlarged.

const WIDE = 1.5; // width over height, from which five pictures take two rows
const source = (picture) => `data:image/webp;base64,${picture}`;

class Panels {
  constructor(wheel) {
    $(".wheel").src = source(wheel);
    for (const figure of $$("#panels figure")) {
      figure.querySelector(".screen").addEventListener("click", () => {
        this.enlarge(this.enlarged === figure.id ? null : figure.id);
        $("#panels").scrollIntoView({ block: "nearest" });
      });
    }
    this.enlarge(null);
  }

  get enlarged() {
    return $(".enlarged")?.id;
  }

  enlarge(id) {
    for (const figure of $$("#panels figure")) {
      const large = figure.classList.toggle("enlarged", figure.id === id && !figure.hidden);
      figure.querySelector(".screen").title = large ? "Show all pictures" : "Enlarge";
      figure.querySelector(".screen").setAttribute("aria-pressed", large);
    }
  }

  load(clip) {
    this.clip = clip;
    $("#panels").style.setProperty("--shape", clip.shown[0] / clip.shown[1]);
    for (const id of ["truth", "prediction"]) this.bar(id, clip.bars.values);
    for (const id of ["error", "uncertainty"]) this.bar(id, clip.bars.errors);
  }

  /** Leave out the uncertainty of a model that has none. */
  arrange(model) {
    const { frames, shown } = this.clip;
    const five = frames.some(({ pictures }) => `uncertainty ${model} 1` in pictures);
    $("#uncertainty").hidden = !five;
    $("#panels").style.setProperty("--columns", five ? (shown[0] / shown[1] < WIDE ? 5 : 3) : 4);
    this.enlarge(this.enlarged);
  }

  bar(id, scale) {
    const bar = $(`#${id} .bar`);
    bar.hidden = !scale;
    $(`#${id} .units`).textContent = scale?.units ? `, ${scale.units}` : "";
    if (!scale) return;
    bar.style.setProperty("--ramp", `linear-gradient(90deg, ${scale.colours.map((rgb) => `rgb(${rgb})`)})`);
    bar.replaceChildren(...scale.ticks.map((tick) => make("span", {}, tick)));
  }

  show(shown, model, lead) {
    const { clip } = this;
    const panel = (id, name, note) => this.panel(id, shown.pictures[name], note);
    const [score, x, y] = shown.surprises[model];
    this.arrange(model);
    panel("truth", "truth", score === null ? "" : `surprise ${score.toFixed(1)}`);
    panel("prediction", `prediction ${model} ${lead}`, `from frame ${shown.frame - lead}`);
    panel("error", `error ${model} ${lead}`, `${duration(clip, lead)} ahead`);
    panel("uncertainty", `uncertainty ${model} ${lead}`, "expected RMS error");
    panel("motion", `motion ${model}`, `to ${brief(shown.speed, 2)} px a step; grey is unsure`);
    $(".spot").hidden = score === null || !clip.moments.some(({ frame }) => frame === shown.frame);
    $(".spot").style.left = `${(100 * (x + 0.5)) / clip.size[0]}%`;
    $(".spot").style.top = `${(100 * (y + 0.5)) / clip.size[1]}%`;
  }

  panel(id, picture, note) {
    const image = $(`#${id} .screen img`);
    image.hidden = !picture;
    if (picture) image.src = source(picture);
    $(`#${id} .note`).textContent = picture ? note : "none this early";
  }
}
