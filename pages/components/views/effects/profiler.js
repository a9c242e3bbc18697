// The prediction profiler. During a drag it fetches each `Profile` from server/profiler_preview.py, and Streamlit
// receives the values when they rest, as one change. `Panel` is defined by profiler_panel.js.

const DEBOUNCE_MS = 400;
const COMMIT_TIMEOUT_MS = 10_000;
const AXIS_HEADROOM = 0.1; // of the range, so that a drag does not rescale the axis at every step
const MIN_AXIS_USE = 0.6; // at rest, an axis of which the curves need less is rescaled
const TICK_COUNT = 7;
const instances = new WeakMap();

/** Return the response axis over `range`, with its ticks and the function from a response to a plot's y. */
function createAxis(range) {
  const [low, high] = range;
  const toY = (value) => clamp((100 * (high - value)) / (high - low), -1000, 1000).toFixed(2);
  const minStep = (high - low) / TICK_COUNT;
  const power = 10 ** Math.floor(Math.log10(minStep));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= minStep) ?? 10);
  const magnitude = Math.max(Math.abs(low), Math.abs(high));
  const notation = magnitude >= 1e15 || magnitude < 1e-4 ? "scientific" : magnitude >= 1e5 ? "compact" : "standard";
  const format = new Intl.NumberFormat("en", { notation, maximumSignificantDigits: 14, useGrouping: "min2" });
  const values = Array.from({ length: TICK_COUNT + 1 }, (_, index) => (Math.ceil(low / step) + index) * step);
  return { range, toY, ticks: values.filter((value) => value <= high).map((value) => ({ y: toY(value), label: format.format(value) })) };
}

function createMetric({ label, value, help_text: title }) {
  return createElement("div", {}, createElement("dt", { title }, label), createElement("dd", {}, value));
}

class Profiler {
  #changes = {}; // the dragged values that the server's state does not have yet, by input
  #texts = {}; // the typed ones
  #panels = new Map();
  #generation = 0; // increases when the server's values replace the changes, which makes a pending preview stale
  #commitId; // of the commit that awaits the server's acknowledgement
  #isDragging = false;
  #isFetching = false;
  #needsFetch = false;
  #axis;
  #timer;

  constructor(parent) {
    this.metrics = createElement("dl");
    this.warning = createElement("p", { className: "profiler-warning" });
    this.readout = createElement("div", { className: "profiler-readout", role: "status" }, this.metrics, this.warning);
    this.responseTitle = createElement("div", { className: "profiler-response" });
    this.grid = createElement("div", { className: "profiler-grid" });
    this.caption = createElement("figcaption");
    const body = createElement("div", { className: "profiler-body" }, this.responseTitle, this.grid);
    this.root = parent.appendChild(createElement("figure", { className: "profiler", ariaLabel: "Prediction profiler" }, this.readout, body, this.caption));
    this.resizeObserver = new ResizeObserver(() => this.#markRowStarts());
    this.resizeObserver.observe(this.grid);
  }

  update(data, trigger) {
    const hasNewLayout = data.layout !== this.data?.layout;
    Object.assign(this, { data, trigger });
    if (hasNewLayout) this.#createPanels(JSON.parse(data.layout));
    const isAcknowledged = this.#commitId !== undefined && data.acknowledgedId === this.#commitId;
    if (hasNewLayout || isAcknowledged || !(this.#isDragging || this.#hasChanges())) this.#showServerValues();
    else this.#fetchPreview();
  }

  destroy() {
    clearTimeout(this.#timer);
    this.resizeObserver.disconnect();
    this.root.remove();
  }

  changeValue(name, value) {
    this.#changes[name] = value;
    delete this.#texts[name];
    this.#commitId = undefined;
    this.#fetchPreview();
    clearTimeout(this.#timer);
    if (!this.#isDragging) this.#timer = setTimeout(() => this.commit(), DEBOUNCE_MS);
  }

  /** Have the server parse `text` as the value of the input `name`. Blank text restores its default. */
  commitText(name, text) {
    this.#texts[name] = text;
    delete this.#changes[name];
    this.#commitId = undefined;
    this.commit();
  }

  /** Defer the commit until the pointer is released, and meanwhile pass each pointer move to `onMove`. */
  startDrag(onMove) {
    this.#isDragging = true;
    this.readout.ariaBusy = "true";
    const events = new AbortController();
    const endDrag = () => {
      events.abort();
      this.#isDragging = false;
      this.readout.ariaBusy = "false";
      this.commit();
    };
    for (const type of ["pointerup", "pointercancel", "blur"]) window.addEventListener(type, endDrag, { signal: events.signal });
    window.addEventListener("pointermove", onMove, { signal: events.signal });
  }

  commit() {
    if (this.#isDragging || !this.#hasChanges() || this.#commitId !== undefined) return;
    clearTimeout(this.#timer);
    this.#commitId = Math.random();
    this.trigger("commit", { id: this.#commitId, changes: { ...this.#changes }, texts: { ...this.#texts } });
    this.#timer = setTimeout(() => this.#showServerValues(), COMMIT_TIMEOUT_MS);
  }

  #hasChanges() {
    return Object.keys({ ...this.#changes, ...this.#texts }).length > 0;
  }

  #createPanels({ response, hint, panels }) {
    this.#panels = new Map(panels.map((layout) => [layout.name, new Panel(layout, this)]));
    this.#axis = undefined;
    this.grid.replaceChildren(...[...this.#panels.values()].map(({ root }) => root));
    this.responseTitle.textContent = this.responseTitle.title = response;
    this.caption.textContent = hint;
    this.#markRowStarts();
  }

  /** Only the first panel of each row shows the labels of the shared axis. */
  #markRowStarts() {
    const roots = [...this.grid.children];
    const offsets = roots.map(({ offsetTop }) => offsetTop);
    for (const [index, root] of roots.entries()) root.classList.toggle("starts-row", offsets[index] !== offsets[index - 1]);
  }

  #showServerValues() {
    clearTimeout(this.#timer);
    this.#changes = Object.create(null); // a column can have any name
    this.#texts = Object.create(null);
    this.#commitId = undefined;
    this.#needsFetch = false;
    this.#generation += 1;
    this.#draw(JSON.parse(this.data.profile), true);
  }

  /** Fetch one preview at a time, and skip the values that are superseded in the meantime. */
  async #fetchPreview() {
    this.#needsFetch = this.#isFetching;
    if (this.#isFetching) return;
    this.#isFetching = true;
    const generation = this.#generation;
    const body = JSON.stringify({ token: this.data.token, names: [...this.#panels.keys()], changes: this.#changes });
    // The rerun reports a failed prediction, and Streamlit reports a lost connection.
    const profile = await fetch(this.data.url, { method: "POST", body }).then((response) => response.ok && response.json()).catch(() => false);
    this.#isFetching = false;
    if (this.#needsFetch) this.#fetchPreview(); // the server computes it while this one is drawn
    if (profile && generation === this.#generation) this.#draw(profile, false);
  }

  #draw(profile, isAtRest) {
    this.#updateAxis(profile.y_range, isAtRest);
    for (const [name, panel] of this.#panels) panel.draw(profile.panels[name], profile.prediction, this.#axis, this.#changes[name]);
    const metricsKey = JSON.stringify(profile.metrics);
    if (metricsKey !== this.metricsKey) {
      this.metricsKey = metricsKey;
      this.metrics.replaceChildren(...profile.metrics.map(createMetric));
    }
    if (this.warning.textContent !== profile.warning) this.warning.textContent = profile.warning;
    this.root.dispatchEvent(new Event("profilerdraw", { bubbles: true }));
  }

  /** Keep the axis still if it covers `low` to `high`, so that a curve's movement is a change in the prediction. */
  #updateAxis([low, high], isAtRest) {
    const [shownLow, shownHigh] = this.#axis?.range ?? [Infinity, -Infinity];
    const isCovered = shownLow <= low && high <= shownHigh;
    if (isCovered && !(isAtRest && high - low < MIN_AXIS_USE * (shownHigh - shownLow))) return;
    const headroom = AXIS_HEADROOM * (high - low);
    this.#axis = createAxis(isAtRest ? [low, high] : [low < shownLow ? low - headroom : shownLow, high > shownHigh ? high + headroom : shownHigh]);
    // A wider margin would move the plot under the pointer, so it changes only at rest.
    if (isAtRest) this.grid.style.setProperty("--tick-length", Math.max(...this.#axis.ticks.map(({ label }) => label.length)));
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  if (!instances.has(parentElement)) instances.set(parentElement, new Profiler(parentElement));
  instances.get(parentElement).update(data, setTriggerValue);
  return () => {
    instances.get(parentElement)?.destroy();
    instances.delete(parentElement);
  };
}
