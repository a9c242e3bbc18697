// The chosen predictors, each with its settings, above a searchable list of the other columns.
// An edit shows at once, and is sent with every later one until the server's data names its id.

const MIN_COLUMNS_FOR_SEARCH = 9;
const MAX_LISTED_COLUMNS = 200;
const pickers = new WeakMap();
// It outlives the picker, so that an edit made while disconnected reaches the restored session.
const outbox = (window.linregColumnEdits ??= { edits: [] });

function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function createButton(properties, ...children) {
  return createElement("button", { type: "button", ...properties }, ...children);
}

function createIcon(name, title = "") {
  const icon = createElement("span", { className: "picker-icon", ariaHidden: "true", title });
  icon.dataset.icon = name;
  return icon;
}

function formatRows(count) {
  return count ? `${count.toLocaleString("en")} ${count === 1 ? "row" : "rows"}` : "no rows";
}

// `rowCost` is the rows that adding the column would drop. It is undefined for a chosen column, and with imputation.
function describeMissing(missingCount, rowCost) {
  const missing = missingCount ? `${missingCount.toLocaleString("en")} missing` : "";
  if (rowCost === undefined) return { textContent: missing, title: "" };
  const title = `${missing}. Adding it drops ${formatRows(rowCost)} that the model now uses.`;
  return { textContent: `drops ${formatRows(rowCost)}`, title };
}

function createColumnLabel({ name, type, icon, missingCount }) {
  return [
    createIcon(icon, type),
    createElement("span", { className: "picker-name", title: name }, name),
    createElement("span", { className: "picker-note", ...describeMissing(missingCount) }),
  ];
}

// Rows whose content is unchanged stay in the document, so that a redraw interrupts no click and keeps the focus.
function updateRows(list, items, createRow) {
  const rowsByContent = new Map([...list.children].map((row) => [row.content, row]));
  const rows = items.map((item) => {
    const content = JSON.stringify(item);
    return rowsByContent.get(content) ?? Object.assign(createRow(item), { content });
  });
  const focused = list.contains(document.activeElement) ? document.activeElement : null;
  const focusedIndex = [...list.children].findIndex((row) => row.contains(focused));
  const kept = new Set(rows);
  for (const row of rowsByContent.values()) if (!kept.has(row)) row.remove();
  rows.forEach((row, index) => list.children[index] === row || list.insertBefore(row, list.children[index] ?? null));
  if (focused && !focused.isConnected) {
    const controls = [...((rows[focusedIndex] ?? rows.at(-1))?.querySelectorAll("button, select") ?? [])];
    const successor = controls.find((control) => control.ariaLabel === focused.ariaLabel) ?? controls.at(-1);
    successor?.focus({ preventScroll: true });
  }
}

class ColumnPicker {
  expandedName = null;

  constructor(parent) {
    this.addAllButton = createButton({ className: "picker-action", onclick: () => this.addAll() }, "Add all");
    this.clearButton = createButton({ className: "picker-action", onclick: () => this.removeAll() }, "Remove all");
    this.search = createElement("input", { type: "search", ariaLabel: "Search columns", autocomplete: "off" });
    this.search.addEventListener("input", () => this.render());
    this.search.addEventListener("keydown", ({ key }) => key === "Enter" && this.addBestMatch());
    this.chosenList = createElement("ul", { className: "picker-chosen", ariaLabel: "Chosen predictors" });
    this.otherList = createElement("ul", { className: "picker-others", ariaLabel: "Other columns" });
    this.status = createElement("p", { className: "picker-note", role: "status" });
    const title = createElement("span", { title: "The columns to explain the response with: x." }, "Predictors");
    const header = createElement("div", { className: "picker-header" }, title, this.addAllButton, this.clearButton);
    const box = createElement("div", { className: "picker-box" }, this.chosenList, this.search, this.otherList, this.status);
    this.root = createElement("div", { className: "picker", role: "group", ariaLabel: "Predictors" }, header, box);
    parent.append(this.root);
  }

  receiveData(data, setStateValue) {
    const isFirstData = !this.data;
    Object.assign(this, { data, setStateValue });
    outbox.edits = outbox.edits.filter(({ id }) => id > data.lastEditId);
    if (isFirstData) this.flushEdits();
    this.render();
  }

  async sendEdit(edit) {
    const id = Math.max(this.data.lastEditId, ...outbox.edits.map((pending) => pending.id)) + 1;
    outbox.edits.push({ id, ...edit });
    // On the Fit screen, the rerun waits for the preview, which it would otherwise delay.
    const isPending = () => outbox.edits.length > 0;
    const preview = edit.column ? undefined : window.linregPreview?.showChanges({ edits: outbox.edits }, isPending);
    this.render();
    await preview;
    this.flushEdits();
  }

  flushEdits() {
    if (outbox.edits.length) this.setStateValue("edits", [...outbox.edits]);
  }

  addAll() {
    this.sendEdit({ add: this.addable.map(({ name }) => name) });
  }

  removeAll() {
    this.sendEdit({ remove: [...this.chosenByName.keys()] });
  }

  addBestMatch() {
    const match = this.matches.find(({ name }) => name.toLowerCase() === this.query) ?? this.matches[0];
    if (!this.query || !match) return;
    this.search.value = "";
    this.sendEdit({ add: [match.name] });
  }

  get query() {
    return this.search.hidden ? "" : this.search.value.trim().toLowerCase();
  }

  get chosenByName() {
    const chosen = new Map(this.data.chosen.map((term) => [term.name, term]));
    for (const { add = [], remove = [] } of outbox.edits) {
      for (const name of add) if (!chosen.has(name)) chosen.set(name, { name, summary: "", controls: [] });
      for (const name of remove) chosen.delete(name);
    }
    return chosen;
  }

  render() {
    const { columns, addAllHelp } = this.data;
    const chosenByName = this.chosenByName;
    const columnsByName = new Map(columns.map((column) => [column.name, column]));
    const others = columns.filter(({ name }) => !chosenByName.has(name));
    this.search.hidden = columns.length < MIN_COLUMNS_FOR_SEARCH;
    this.search.placeholder = `Search ${columns.length.toLocaleString("en")} columns`;
    this.matches = others.filter(({ name }) => name.toLowerCase().includes(this.query));
    const hasOnlySkipped = columns.every(({ isSkipped }) => isSkipped);
    this.addable = this.matches.filter(({ isSkipped }) => hasOnlySkipped || !isSkipped);
    const textContent = this.query ? "Add matches" : "Add all";
    Object.assign(this.addAllButton, { disabled: !this.addable.length, title: addAllHelp, textContent });
    this.clearButton.disabled = !chosenByName.size;
    const chosen = [...chosenByName.values()].filter(({ name }) => columnsByName.has(name));
    updateRows(
      this.chosenList,
      chosen
        .filter(({ name }) => name.toLowerCase().includes(this.query))
        .map(({ name, summary, controls }) => ({
          column: columnsByName.get(name),
          summary,
          controls: name === this.expandedName ? controls : null,
        })),
      (item) => this.createChosenRow(item),
    );
    updateRows(this.otherList, this.matches.slice(0, MAX_LISTED_COLUMNS), (column) => this.createOtherRow(column));
    this.updateRowCosts();
    const unlistedCount = this.matches.length - MAX_LISTED_COLUMNS;
    if (unlistedCount > 0) this.status.textContent = `Search to find the other ${unlistedCount.toLocaleString("en")}.`;
    else this.status.textContent = this.query && !this.matches.length ? "No other column matches." : "";
  }

  // The notes change in place, since a new row would interrupt a click on it.
  updateRowCosts() {
    const rowCosts = new Map(this.data.rowCosts);
    [...this.otherList.children].forEach((row, index) => {
      const { name, missingCount } = this.matches[index];
      const note = describeMissing(missingCount, rowCosts.get(name));
      const element = row.querySelector(".picker-note");
      if (element.textContent !== note.textContent) Object.assign(element, note);
    });
  }

  createOtherRow(column) {
    const onclick = () => this.sendEdit({ add: [column.name] });
    const button = createButton({ ariaLabel: `Add ${column.name}`, onclick }, ...createColumnLabel(column), createIcon("add"));
    return createElement("li", {}, button);
  }

  createChosenRow({ column, summary, controls }) {
    const { name } = column;
    const toggleSettings = () => {
      this.expandedName = controls ? null : name;
      this.render();
    };
    const settingsButton = createButton(
      { ariaLabel: `Settings of ${name}`, ariaExpanded: String(Boolean(controls)), onclick: toggleSettings },
      ...createColumnLabel(column),
      createElement("span", { className: "picker-summary", title: summary }, summary),
      createIcon(controls ? "expand_less" : "tune", "Transform, type and reference level"),
    );
    const onclick = () => this.sendEdit({ remove: [name] });
    const removeButton = createButton({ ariaLabel: `Remove ${name}`, className: "picker-remove", onclick }, createIcon("close"));
    const selects = (controls ?? []).map((control) => this.createSelect(name, control));
    return createElement("li", {}, settingsButton, removeButton, ...selects);
  }

  createSelect(column, control) {
    const { label, field, options, value } = { ...this.data.settings[control.setting], ...control };
    const elements = options.map(([option, text]) => createElement("option", { selected: option === value }, text));
    const select = createElement("select", { ariaLabel: label }, ...elements);
    select.addEventListener("change", () => this.sendEdit({ column, field, value: options[select.selectedIndex][0] }));
    return createElement("label", {}, label, select);
  }
}

export default function renderColumnPicker({ data, parentElement, setStateValue }) {
  if (!pickers.has(parentElement)) pickers.set(parentElement, new ColumnPicker(parentElement));
  pickers.get(parentElement).receiveData(data, setStateValue);
  return () => {
    pickers.get(parentElement)?.root.remove();
    pickers.delete(parentElement);
  };
}
