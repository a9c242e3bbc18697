// One panel of the profiler: a title, a plot that is also a slider, and a field. Its `layout` and `curve` are a
// `PanelLayout` and a `Panel` of report/profiler.py. A plot's coordinates are percentages, so it needs no resizing.

const MAX_NAMED_LEVELS = 5;
const MAX_LARGE_POINTS = 12;
const MEAN_OPTION = "mean";
const KEY_STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10, Home: -Infinity, End: Infinity };
const PLOT_HTML = `<svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
  <path class="grid"/><path class="band"/><path class="level"/><path class="cursor"/>
  <path class="bars"/><path class="curve"/><path class="points"/><path class="handle"/></svg>`;

function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

/** Return the [first, last] indices of each run of consecutive entries of `items` for which `isIncluded` is true. */
function findRuns(items, isIncluded) {
  const runs = [];
  for (const [index, item] of items.entries()) {
    if (!isIncluded(item)) continue;
    if (runs.at(-1)?.[1] === index - 1) runs.at(-1)[1] = index;
    else runs.push([index, index]);
  }
  return runs;
}

export class Panel {
  #isEditing = false;
  #axisKey;

  /** `owner` is the `Profiler`, which receives every change. */
  constructor(layout, owner) {
    Object.assign(this, { layout, owner, isDiscrete: layout.labels.length > 0 });
    this.positions = new Map(layout.order.map((code, position) => [code, position]));
    this.plot = createElement("div", { className: "profiler-plot", role: "slider", tabIndex: 0, ariaLabel: layout.title, innerHTML: PLOT_HTML });
    this.paths = Object.fromEntries([...this.plot.querySelectorAll("path")].map((path) => [path.getAttribute("class"), path]));
    this.hatching = this.plot.appendChild(createElement("div", { className: "profiler-hatching" }));
    this.yTicks = createElement("div", { className: "profiler-y-ticks", ariaHidden: "true" });
    this.xTicks = createElement("div", { className: "profiler-x-ticks", ariaHidden: "true" });
    this.field = layout.has_select ? this.#createSelect() : this.#createTextField();
    this.field.ariaLabel = layout.name;
    const title = createElement("div", { className: "profiler-title", title: layout.title }, layout.title);
    this.root = createElement("div", { className: "profiler-panel" }, title, this.yTicks, this.plot, this.xTicks, this.field);
    this.root.classList.toggle("has-many-levels", layout.labels.length > MAX_LARGE_POINTS);
    this.plot.addEventListener("pointerdown", (event) => this.#startDrag(event));
    this.plot.addEventListener("keydown", (event) => this.#handleKey(event));
    this.plot.addEventListener("blur", () => owner.commit());
  }

  /** Draw `curve` on the response axis `axis`. `value` may be ahead of the curve's own during a drag. */
  draw(curve, prediction, axis, value = curve.value) {
    Object.assign(this, { curve, predictionY: prediction === null ? null : axis.toY(prediction) });
    const indices = this.isDiscrete ? this.layout.order : [...curve.x.keys()];
    const getX = (index) => this.#toX(curve.x[index]).toFixed(2);
    const formatPoint = (key) => (index) => `${getX(index)},${axis.toY(curve[key][index])}`;
    const hasPrediction = (index) => curve.prediction[index] !== null;
    const hasInterval = (index) => curve.ci_low[index] !== null && curve.ci_high[index] !== null;
    const listRuns = (isIncluded) => findRuns(indices, isIncluded).map(([first, last]) => indices.slice(first, last + 1));
    const [low, middle, high] = ["ci_low", "prediction", "ci_high"].map(formatPoint);
    if (this.isDiscrete || indices.length === 1) {
      this.#setPath("bars", indices.filter(hasInterval).map((index) => `M${low(index)}L${high(index)}`));
      this.#setPath("points", indices.filter(hasPrediction).map((index) => `M${middle(index)}h0.001`));
      this.#setPath("band", []);
      this.#setPath("curve", []);
    } else {
      this.#setPath("band", listRuns(hasInterval).map((run) => `M${[...run.map(low), ...run.toReversed().map(high)].join("L")}Z`));
      this.#setPath("curve", listRuns(hasPrediction).map((run) => `M${run.map(middle).join("L")}`));
      this.#setPath("bars", []);
      this.#setPath("points", []);
    }
    this.#setPath("level", prediction === null ? [] : [`M0,${this.predictionY}H100`]);
    this.#drawHatching(indices);
    this.#drawAxes(axis);
    this.#showValue(value);
    this.#showField();
  }

  #setPath(name, commands) {
    const text = commands.join("");
    if (this.paths[name].getAttribute("d") !== text) this.paths[name].setAttribute("d", text);
  }

  /** Hatch each run of extrapolated points, up to halfway to its neighbors. */
  #drawHatching(indices) {
    const { x, extrapolated } = this.curve;
    const getEdge = (position) => {
      if (position === 0 || position === indices.length) return position && 100;
      return (this.#toX(x[indices[position - 1]]) + this.#toX(x[indices[position]])) / 2;
    };
    const corners = findRuns(indices, (index) => extrapolated[index]).map(([first, last]) => {
      const [left, right] = [getEdge(first), getEdge(last + 1)];
      return `${left}% 0, ${left}% 100%, ${right}% 100%, ${right}% 0`;
    });
    this.hatching.hidden = corners.length === 0;
    this.hatching.style.clipPath = corners.length > 0 ? `polygon(${corners.join(", ")})` : "";
  }

  #drawAxes(axis) {
    const { labels, order } = this.layout;
    const axisKey = JSON.stringify([axis.range, this.curve.end_labels]);
    if (axisKey === this.#axisKey) return;
    this.#axisKey = axisKey;
    this.#setPath("grid", axis.ticks.map(({ y }) => `M0,${y}H100`));
    this.yTicks.replaceChildren(...axis.ticks.map(({ y, label }) => createElement("span", { style: `top: ${y}%` }, label)));
    const namesEveryLevel = this.isDiscrete && labels.length <= MAX_NAMED_LEVELS;
    const codes = namesEveryLevel ? order : [order[0], order.at(-1)];
    const texts = this.isDiscrete ? codes.map((code) => labels[code]) : this.curve.end_labels;
    this.xTicks.classList.toggle("is-centered", namesEveryLevel);
    this.xTicks.replaceChildren(...texts.map((text) => createElement("span", { title: text }, text)));
  }

  #showValue(value) {
    this.value = value;
    const x = this.#toX(value);
    this.#setPath("cursor", [`M${x},0V100`]);
    this.#setPath("handle", this.predictionY === null ? [] : [`M${x},${this.predictionY}h0.001`]);
  }

  #showField() {
    const { curve, layout, plot, field } = this;
    const isMean = layout.mean_label !== "" && !this.positions.has(curve.value);
    const text = isMean ? layout.mean_label : (layout.labels[curve.value] ?? curve.value_text);
    const [min, max] = this.#getBounds();
    Object.assign(plot, { ariaValueMin: min, ariaValueMax: max, ariaValueNow: clamp(this.#toPosition(curve.value), min, max), ariaValueText: text });
    if (layout.has_select) field.value = isMean ? MEAN_OPTION : curve.value;
    else if (!this.#isEditing) field.value = curve.value_text;
    this.root.classList.toggle("is-outside", curve.is_outside);
  }

  /** A position is the value of a continuous input, and the rank of a level. The mean of a 0/1 input is its own. */
  #toPosition(value) {
    return this.positions.get(value) ?? value;
  }

  #getBounds() {
    return [this.curve.x[0], this.curve.x.at(-1)];
  }

  /** Return the positions at the plot's left and right edges. */
  #getEdges() {
    const [min, max] = this.#getBounds();
    const margin = this.isDiscrete ? 0.5 : (max - min) * 0.03 || Math.abs(max) || 1;
    return [min - margin, max + margin];
  }

  #toX(value) {
    const [left, right] = this.#getEdges();
    return clamp((100 * (this.#toPosition(value) - left)) / (right - left), 0, 100);
  }

  #moveTo(position) {
    const { step, order, name } = this.layout;
    const [min, max] = this.#getBounds();
    const rounded = clamp(Number((Math.round(position / step) * step).toPrecision(15)), min, max);
    const clipped = position <= min || position >= max ? clamp(position, min, max) : rounded;
    const value = this.isDiscrete ? order[clipped] : clipped;
    if (value === this.value) return;
    this.#showValue(value);
    this.owner.changeValue(name, value);
  }

  #startDrag(event) {
    if (event.button !== 0) return;
    const followPointer = ({ clientX }) => {
      const box = this.plot.getBoundingClientRect();
      const [left, right] = this.#getEdges();
      this.#moveTo(left + ((right - left) * (clientX - box.left)) / box.width);
    };
    this.plot.focus({ preventScroll: true }); // first commits the text of any field
    this.plot.setPointerCapture(event.pointerId);
    this.owner.startDrag(followPointer);
    followPointer(event);
  }

  #handleKey(event) {
    const stepCount = KEY_STEPS[event.key];
    if (!stepCount || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const { step } = this.layout;
    const index = this.#toPosition(this.value) / step;
    const origin = stepCount > 0 ? Math.floor(index + 1e-6) : Math.ceil(index - 1e-6);
    this.#moveTo((origin + stepCount) * step);
  }

  #createSelect() {
    const { labels, mean_label: meanLabel, name } = this.layout;
    const select = createElement("select", {}, ...labels.map((label, code) => new Option(label, code)));
    if (meanLabel) select.prepend(new Option(meanLabel, MEAN_OPTION));
    select.addEventListener("change", () => (select.value === MEAN_OPTION ? this.owner.commitText(name, "") : this.owner.changeValue(name, Number(select.value))));
    select.addEventListener("blur", () => this.owner.commit());
    return select;
  }

  #createTextField() {
    const input = createElement("input", { type: "text", autocomplete: "off", spellcheck: false });
    const commitText = () => {
      if (!this.#isEditing) return;
      this.#isEditing = false;
      this.owner.commitText(this.layout.name, input.value);
    };
    input.addEventListener("input", () => { this.#isEditing = true; });
    input.addEventListener("blur", commitText);
    input.addEventListener("keydown", ({ key }) => key === "Enter" && commitText());
    return input;
  }
}
