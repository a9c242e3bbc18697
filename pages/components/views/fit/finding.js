// A fit's headline, equation and summary statistics.
// It owns the screen's `Preview`, which preview.js defines.

const instances = new WeakMap();

function createMetric({ label, value, help_text: helpText }) {
  const metric = document.createElement("div");
  metric.append(
    Object.assign(document.createElement("dt"), { textContent: label, title: helpText }),
    Object.assign(document.createElement("dd"), { textContent: value }),
  );
  return metric;
}

class Finding {
  #preview = new Preview();
  #events = new AbortController();
  #resizeObserver = new ResizeObserver(() => this.updateToggle());

  constructor(parent) {
    this.root = parent.querySelector(".finding");
    this.equation = this.root.querySelector("code");
    this.toggle = this.root.querySelector("button");
    this.toggle.addEventListener("click", () => {
      this.toggle.ariaExpanded = String(this.toggle.ariaExpanded !== "true");
      this.updateToggle();
    });
    this.#resizeObserver.observe(this.equation);
    window.linregPreview = this.#preview;
    window.addEventListener("linregpreview", () => this.draw(), { signal: this.#events.signal });
  }

  update({ finding, previewOptions }) {
    this.finding = finding;
    this.#preview.update(previewOptions);
    this.draw();
  }

  draw() {
    const { headline, equation, metrics } = this.#preview.content?.finding ?? this.finding;
    this.root.querySelector("h2").textContent = headline;
    this.root.querySelector("dl").replaceChildren(...metrics.map(createMetric));
    this.equation.textContent = equation;
    requestAnimationFrame(() => this.updateToggle());
  }

  /** Show the button only if the equation is expanded or overflows its line. */
  updateToggle() {
    const isExpanded = this.toggle.ariaExpanded === "true";
    this.toggle.textContent = isExpanded ? "Fold the equation" : "Show the whole equation";
    this.toggle.hidden = !isExpanded && this.equation.scrollWidth <= this.equation.clientWidth;
  }

  destroy() {
    this.#events.abort();
    this.#resizeObserver.disconnect();
    this.#preview.discard();
    if (window.linregPreview === this.#preview) window.linregPreview = undefined;
  }
}

export default function ({ data, parentElement }) {
  if (!instances.has(parentElement)) instances.set(parentElement, new Finding(parentElement));
  instances.get(parentElement).update(data);
  return () => {
    instances.get(parentElement)?.destroy();
    instances.delete(parentElement);
  };
}
