// Sliders whose charts follow a drag. Streamlit receives their values when they rest, as one change.
// Until then, the screen's `window.linregPreview`, if it has one, shows them: see views/fit/preview.js.

const DEBOUNCE_MS = 300;
const COMMIT_TIMEOUT_MS = 10_000;

function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export class LiveSliders {
  #changes = {}; // the values that the server's state does not have yet, by parameter name
  #controls = new Map();
  #layoutKey;
  #commitId; // of the commit that awaits the server's acknowledgement
  #isDragging = false;
  #timer;

  constructor(parent) {
    this.root = parent.appendChild(createElement("div", { className: "live-sliders" }));
  }

  update(data, trigger) {
    const previousGroups = JSON.stringify(this.data?.groups);
    Object.assign(this, { data, trigger });
    const layoutKey = JSON.stringify(data.groups.map(({ title, sliders }) => [title, sliders.map(({ name }) => name)]));
    const hasNewLayout = layoutKey !== this.#layoutKey;
    if (hasNewLayout) {
      this.#layoutKey = layoutKey;
      this.#controls.clear();
      this.root.replaceChildren(...data.groups.map((group) => this.#createGroup(group)));
    }
    for (const [index, { isOpen }] of data.groups.entries()) this.root.children[index].open ||= isOpen;
    const isAcknowledged = data.acknowledgedId === this.#commitId;
    // After a commit that changed nothing, the server sends no new charts, which would end the preview.
    if (isAcknowledged && JSON.stringify(data.groups) === previousGroups) this.#discardChanges();
    else if (isAcknowledged || hasNewLayout || !this.#hasChanges()) this.#showServerValues();
  }

  destroy() {
    this.#discardChanges();
    this.root.remove();
  }

  getValue(name) {
    return this.#controls.get(name).value;
  }

  /** Move the sliders to `changes`, which has values by parameter name. */
  applyChanges(changes) {
    Object.assign(this.#changes, changes);
    this.#commitId = undefined;
    window.linregPreview?.showChanges({ settings: this.#changes }, () => this.#hasChanges());
    for (const [name, value] of Object.entries(changes)) this.#showValue(name, value);
    clearTimeout(this.#timer);
    if (!this.#isDragging) this.#timer = setTimeout(() => this.#commit(), DEBOUNCE_MS);
  }

  /** Defer the commit until the pointer is released, and meanwhile pass each pointer move to `onMove`. */
  startDrag(onMove) {
    clearTimeout(this.#timer);
    this.#isDragging = true;
    this.#commitId = undefined;
    const events = new AbortController();
    const endDrag = () => {
      events.abort();
      this.#isDragging = false;
      this.#commit();
    };
    for (const type of ["pointerup", "pointercancel", "blur"]) window.addEventListener(type, endDrag, { signal: events.signal });
    if (onMove) window.addEventListener("pointermove", onMove, { signal: events.signal });
  }

  #createGroup({ title, sliders }) {
    const controls = sliders.map((slider) => this.#createControl(slider));
    return title ? createElement("details", {}, createElement("summary", {}, title), ...controls) : createElement("div", {}, ...controls);
  }

  #createControl({ name, label, helpText, neutralValue }) {
    const input = createElement("input", { type: "range", id: `slider-${name}` });
    const output = createElement("output", { ariaHidden: "true" });
    const control = { input, output, neutralValue, stops: [] };
    this.#controls.set(name, control);
    input.ariaDescription = helpText;
    input.addEventListener("input", () => this.applyChanges({ [name]: control.stops[input.valueAsNumber] }));
    input.addEventListener("pointerdown", () => this.startDrag());
    input.addEventListener("blur", () => this.#isDragging || this.#commit());
    return createElement("div", { className: "live-slider", title: helpText }, createElement("label", { htmlFor: input.id }, label), output, input);
  }

  #showValue(name, value) {
    const { input, output, stops, neutralValue } = Object.assign(this.#controls.get(name), { value });
    input.value = stops.findLastIndex((stop) => stop <= value);
    input.ariaValueText = output.textContent = value.toLocaleString("en", { maximumFractionDigits: 6 });
    input.parentElement.classList.toggle("is-highlighted", value !== (neutralValue ?? value));
  }

  #showServerValues() {
    clearTimeout(this.#timer);
    this.#changes = {};
    this.#commitId = undefined;
    for (const { name, value, stops } of this.data.groups.flatMap(({ sliders }) => sliders)) {
      Object.assign(this.#controls.get(name), { stops }).input.max = stops.length - 1;
      this.#showValue(name, value);
    }
  }

  #hasChanges() {
    return Object.keys(this.#changes).length > 0;
  }

  #commit() {
    if (!this.#hasChanges() || this.#commitId !== undefined) return;
    clearTimeout(this.#timer);
    this.#commitId = Math.random();
    this.trigger("commit", { id: this.#commitId, changes: { ...this.#changes } });
    this.#timer = setTimeout(() => this.#discardChanges(), COMMIT_TIMEOUT_MS);
  }

  #discardChanges() {
    this.#showServerValues();
    window.linregPreview?.discard();
  }
}

const instances = new WeakMap();

/** Return a component's default export, which keeps one instance of `SliderClass` per element. */
export function createRenderer(SliderClass) {
  return ({ data, parentElement, setTriggerValue }) => {
    if (!instances.has(parentElement)) instances.set(parentElement, new SliderClass(parentElement));
    instances.get(parentElement).update(data, setTriggerValue);
    return () => {
      instances.get(parentElement)?.destroy();
      instances.delete(parentElement);
    };
  };
}
