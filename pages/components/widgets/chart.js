// A chart with its title, download buttons and hint. `ChartView` is defined by chart_view.js.
// During a preview (see views/fit/preview.js), the preview's chart of the same title replaces the server's.

const OFFSCREEN_DELAY_MS = 60; // lets the browser paint the charts in the viewport first
const PREVIEW_AXIS_PADDING = 0.16; // keeps the axes still for several steps of a slider
const instances = new WeakMap();

function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

class Chart {
  #events = new AbortController();

  constructor(parent, { title, hasHeading, isSelectable }) {
    this.buttons = ["PNG", "SVG"].map((format) => {
      const button = createElement("button", { type: "button", title: `Download as ${format}` }, format);
      button.dataset.save = format.toLowerCase(); // chart_download.js handles the click
      return button;
    });
    const header = createElement("header", {}, createElement("span", { className: "save-chart" }, ...this.buttons));
    if (hasHeading) header.prepend(createElement("h3", {}, title));
    this.root = createElement("figure", { className: "chart", ariaLabel: title }, header);
    this.view = new ChartView(this.root, { onSelect: isSelectable ? (selection) => this.trigger("select", selection) : undefined });
    this.caption = this.root.appendChild(createElement("figcaption"));
    parent.append(this.root);
    window.addEventListener("linregpreview", () => (this.isPreviewed || this.findPreview()) && this.draw(), { signal: this.#events.signal });
  }

  update(data, trigger) {
    Object.assign(this, { data, trigger });
    for (const button of this.buttons) button.dataset.name = data.fileName;
    if (this.isPreviewed) return; // the end of the preview redraws it
    this.view.root.style.height ||= `${data.height}px`;
    this.root.ariaBusy = "true";
    clearTimeout(this.timer);
    if (this.root.getBoundingClientRect().top < window.innerHeight) this.draw();
    else this.timer = setTimeout(() => this.draw(), OFFSCREEN_DELAY_MS);
  }

  findPreview() {
    return window.linregPreview?.content?.charts.find(({ title }) => title === this.data.title);
  }

  async draw() {
    const preview = this.findPreview();
    this.isPreviewed = Boolean(preview);
    const { figure, hint } = preview ?? this.data;
    if (this.caption.textContent !== hint) this.caption.textContent = hint;
    try {
      await this.view.draw(JSON.parse(figure), { padding: preview ? PREVIEW_AXIS_PADDING : 0 });
    } catch (error) {
      this.caption.textContent = "The chart could not be drawn. Reload the page to try again.";
      throw error;
    } finally {
      this.root.ariaBusy = "false";
    }
  }

  destroy() {
    clearTimeout(this.timer);
    this.#events.abort();
    this.view.destroy();
    this.root.remove();
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  if (!instances.has(parentElement)) instances.set(parentElement, new Chart(parentElement, data));
  instances.get(parentElement).update(data, setTriggerValue);
  return () => {
    instances.get(parentElement)?.destroy();
    instances.delete(parentElement);
  };
}
