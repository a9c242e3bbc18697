// The estimates and the remark under the simulator's plots. It owns the screen's `Preview`, which preview.js defines.

const instances = new WeakMap();

function createCell(text, rowIndex, columnIndex) {
  const isHeader = text && (rowIndex === 0 || columnIndex === 0);
  const cell = Object.assign(document.createElement(isHeader ? "th" : "td"), { textContent: text });
  if (isHeader) cell.scope = rowIndex ? "row" : "col";
  return cell;
}

function createRow(texts, rowIndex) {
  const row = document.createElement("tr");
  row.append(...texts.map((text, columnIndex) => createCell(text, rowIndex, columnIndex)));
  return row;
}

class Readout {
  #preview = new Preview();
  #events = new AbortController();

  constructor(parent) {
    this.parent = parent;
    window.linregPreview = this.#preview;
    window.addEventListener("linregpreview", () => this.#draw(), { signal: this.#events.signal });
  }

  update(data) {
    this.data = data;
    this.#preview.update(data.previewOptions);
    this.#draw();
  }

  destroy() {
    this.#events.abort();
    this.#preview.discard();
    if (window.linregPreview === this.#preview) window.linregPreview = undefined;
  }

  #draw() {
    const { table, remark } = this.#preview.content ?? this.data;
    this.parent.querySelector("table").replaceChildren(...table.map(createRow));
    this.parent.querySelector("p").textContent = remark;
  }
}

export default function ({ data, parentElement }) {
  if (!instances.has(parentElement)) instances.set(parentElement, new Readout(parentElement));
  instances.get(parentElement).update(data);
  return () => {
    instances.get(parentElement)?.destroy();
    instances.delete(parentElement);
  };
}
