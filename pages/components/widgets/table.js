// Draws a ScreenTable. Only the first rows and columns are in the DOM, and scrolling towards an edge adds more.

const INITIAL_CELL_COUNT = 900;
const INITIAL_COLUMN_COUNT = 30;
const SCROLL_MARGIN = 400; // pixels from the edge
const INTERVAL_SEPARATOR = " to ";
const NUMBER_PARTS = /^((?:[<>] )?-?\d[\d,]*)(.*)$/;
const NEXT_DIRECTION = { none: "ascending", ascending: "descending", descending: "none" };

const collator = new Intl.Collator(undefined, { numeric: true });

function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function createTerm(text, helpText) {
  return helpText ? createElement("abbr", { title: helpText }, text) : text;
}

/** Return the parts before and from the decimal point of each number in `cell`, or null if it has no number. */
function splitCell(cell, style) {
  const numbers = style === "interval" ? cell.split(INTERVAL_SEPARATOR) : [cell];
  const matches = numbers.map((text) => NUMBER_PARTS.exec(text));
  return matches.every(Boolean) ? matches.flatMap((match) => match.slice(1)) : null;
}

/** Return an upper bound on the width of `text`, in widths of a digit. */
function estimateWidth(text) {
  const narrowCount = text.match(/[ .,()-]/g)?.length ?? 0;
  return text.length - 0.35 * narrowCount + (text.includes("%") ? 1 : 0);
}

/** Return the width that each part of `splitCell` needs for the decimal points of `column` to line up. */
function measureParts(column) {
  const widths = [0, 0, 0, 0];
  for (const cell of column.cells) {
    splitCell(cell, column.style)?.forEach((part, index) => {
      widths[index] = Math.max(widths[index], estimateWidth(part));
    });
  }
  return widths;
}

function createAlignedNumber(cell, column) {
  const parts = splitCell(cell, column.style);
  if (!parts) return [cell];
  column.partWidths ??= measureParts(column);
  return parts.flatMap((part, index) => {
    if (index === 0) return [part];
    const span = createElement("span", { className: index % 2 ? "fraction" : "integer" }, part);
    span.style.minWidth = `${column.partWidths[index]}ch`;
    return index === 2 ? [INTERVAL_SEPARATOR, span] : [span];
  });
}

function createHistogram(cell) {
  const counts = cell ? cell.split(" ").map(Number) : [];
  const maxCount = Math.max(...counts);
  const bars = counts.map((count) => {
    const bar = createElement("i");
    bar.style.height = count ? `max(1px, ${(100 * count) / maxCount}%)` : "0";
    return bar;
  });
  return createElement("div", { role: "img", ariaLabel: `Counts: ${counts.join(", ") || "none"}` }, ...bars);
}

function isAligned({ style }) {
  return style === "number" || style === "interval";
}

function createContent(cell, column) {
  if (column.style === "histogram") return [createHistogram(cell)];
  return isAligned(column) ? createAlignedNumber(cell, column) : [cell];
}

function createCell(column, row, isHeader) {
  const cell = column.cells[row];
  const tooltip = column.tooltips[row];
  const element = createElement(isHeader ? "th" : "td", { className: column.style });
  if (isHeader) element.scope = "row";
  if (isHeader && tooltip) {
    element.append(Object.assign(createTerm(cell, tooltip), { tabIndex: 0 }));
    return element;
  }
  if (tooltip) element.title = tooltip;
  if (column.style === "text" && cell.length > 24) element.classList.add("long");
  const isClear = column.clearRows.has(row);
  if (isClear) element.classList.add("clear");
  // A screen reader would otherwise read the aligned parts as separate numbers.
  if (cell && isAligned(column)) element.ariaLabel = isClear ? `${cell}, clear effect` : cell;
  element.append(...createContent(cell, column));
  return element;
}

/** Return `rows` ordered by `column`. A row without a value comes last in both directions. */
function sortRows(rows, { cells, ranks }, direction) {
  const sign = direction === "ascending" ? 1 : -1;
  const isMissing = (row) => (ranks ? ranks[row] < 0 : !cells[row]);
  const compare = (first, second) =>
    ranks ? ranks[first] - ranks[second] : collator.compare(cells[first], cells[second]);
  return rows.toSorted((first, second) => isMissing(first) - isMissing(second) || sign * compare(first, second));
}

class TableView {
  #source = null;
  #table = null;
  #rows = [];
  #columnCount = 0;
  #sort = { index: -1, label: "", direction: "none" };
  #search = createElement("input", { type: "search", placeholder: "Find a name" });
  #header = createElement("tr");
  #body = createElement("tbody");
  #element = createElement("table", {}, createElement("thead", {}, this.#header), this.#body);
  #viewport = createElement("div", { className: "viewport", tabIndex: 0, role: "group" }, this.#element);
  #legend = createElement("p", { className: "legend" });
  #status = createElement("p", { role: "status" });
  #root = createElement("div", { className: "result-table" }, this.#search, this.#viewport, this.#status, this.#legend);

  constructor(parent) {
    parent.append(this.#root);
    this.#search.addEventListener("input", () => this.#resetRows());
    this.#viewport.addEventListener("scroll", () => this.#extendNearEdges(), { passive: true });
  }

  /** Draw the JSON `source`. The sort order is kept if the sorted column is still there. */
  update(source) {
    if (source === this.#source) return;
    this.#source = source;
    const { table, name, visible_row_count: visibleRowCount, is_searchable: isSearchable } = JSON.parse(source);
    this.#table = table;
    for (const column of table.columns) column.clearRows = new Set(column.clear_rows);
    if (table.columns[this.#sort.index]?.label !== this.#sort.label) this.#sort = { index: -1, direction: "none" };
    this.#element.ariaLabel = this.#viewport.ariaLabel = name;
    this.#search.ariaLabel = `Find in ${name}`;
    this.#search.hidden = !isSearchable;
    this.#legend.textContent = table.legend;
    this.#root.style.setProperty("--visible-rows", visibleRowCount);
    this.#columnCount = Math.max(INITIAL_COLUMN_COUNT, this.#columnCount);
    this.#drawHeader();
    this.#drawRows(this.#body.rows.length);
  }

  get #columns() {
    return this.#table.columns.slice(0, this.#columnCount);
  }

  get #pageRowCount() {
    return Math.max(30, Math.ceil(INITIAL_CELL_COUNT / this.#columns.length));
  }

  #drawHeader() {
    this.#header.replaceChildren(...this.#columns.map((column, index) => this.#createHeaderCell(column, index)));
    this.#markSortedColumn();
  }

  #createHeaderCell(column, index) {
    const label = createTerm(column.label, column.help_text);
    const cell = createElement("th", { scope: "col", className: column.style });
    if (column.style === "histogram") {
      cell.append(label);
      return cell;
    }
    cell.append(createElement("button", { type: "button" }, label));
    cell.addEventListener("click", () => {
      const direction = NEXT_DIRECTION[index === this.#sort.index ? this.#sort.direction : "none"];
      this.#sort = { index, label: column.label, direction };
      this.#markSortedColumn();
      this.#resetRows();
    });
    return cell;
  }

  #markSortedColumn() {
    const { index, direction } = this.#sort;
    for (const cell of this.#header.cells) {
      cell.ariaSort = cell.cellIndex === index && direction !== "none" ? direction : null;
    }
  }

  #resetRows() {
    this.#viewport.scrollTop = 0;
    this.#drawRows(0);
  }

  /** Filter and sort the rows, and draw at least the first `minRowCount`. */
  #drawRows(minRowCount) {
    const { columns, footer_row_count: footerRowCount } = this.#table;
    const names = columns[0].cells;
    const query = this.#search.hidden ? "" : this.#search.value.trim().toLowerCase();
    const matches = [...names.keys()].filter((row) => names[row].toLowerCase().includes(query));
    const footerStart = names.length - footerRowCount;
    let bodyRows = matches.filter((row) => row < footerStart);
    if (this.#sort.direction !== "none") bodyRows = sortRows(bodyRows, columns[this.#sort.index], this.#sort.direction);
    this.#rows = [...bodyRows, ...matches.filter((row) => row >= footerStart)];
    this.#element.ariaRowCount = this.#rows.length + 1;
    const counts = [matches, names].map(({ length }) => length.toLocaleString("en"));
    this.#status.textContent = query ? `Matching rows: ${counts.join(" of ")}.` : "";
    this.#body.replaceChildren(...this.#createRows(0, Math.max(minRowCount, this.#pageRowCount)));
  }

  #createRows(start, stop) {
    const { shaded_rows: shadedRows, footer_row_count: footerRowCount } = this.#table;
    const columns = this.#columns;
    return this.#rows.slice(start, stop).map((row) => {
      const element = createElement("tr", {}, ...columns.map((column, index) => createCell(column, row, index === 0)));
      if (shadedRows.includes(row)) element.classList.add("shaded");
      if (row === columns[0].cells.length - footerRowCount) element.classList.add("first-footer");
      return element;
    });
  }

  #extendNearEdges() {
    const { scrollTop, scrollHeight, clientHeight, scrollLeft, scrollWidth, clientWidth } = this.#viewport;
    const rowCount = this.#body.rows.length;
    if (scrollLeft + clientWidth > scrollWidth - SCROLL_MARGIN && this.#columnCount < this.#table.columns.length) {
      this.#columnCount *= 2;
      this.#drawHeader();
      this.#drawRows(rowCount);
    }
    if (scrollTop + clientHeight > scrollHeight - SCROLL_MARGIN) {
      this.#body.append(...this.#createRows(rowCount, rowCount + Math.max(this.#pageRowCount, rowCount >> 1)));
    }
  }
}

export default function drawTable({ data, parentElement }) {
  parentElement.tableView ??= new TableView(parentElement);
  parentElement.tableView.update(data);
}
