// Draws a Plotly figure's JSON. Plotly draws the axes, legend, hover labels and tools, and a canvas draws the
// markers, lines and bands. An update that leaves the axes and the legend unchanged does not call Plotly.
// `PLOTLY_URL` is defined by chart_view.py.

const TYPED_ARRAYS = {
  f8: Float64Array, f4: Float32Array, i4: Int32Array, u4: Uint32Array,
  i2: Int16Array, u2: Uint16Array, i1: Int8Array, u1: Uint8Array,
};
// Dash and gap lengths, in multiples of the line width.
const DASH_PATTERNS = { dot: [1, 1], dash: [3, 3], dashdot: [3, 1, 1, 1] };
// The vertices of each polygonal marker symbol, in multiples of its radius.
const SYMBOL_VERTICES = {
  diamond: [[1.3, 0], [0, 1.3], [-1.3, 0], [0, -1.3]],
  square: [[1, 1], [-1, 1], [-1, -1], [1, -1]],
  x: [[0, 1], [1, 2], [2, 1], [1, 0], [2, -1], [1, -2], [0, -1], [-1, -2], [-2, -1], [-1, 0], [-2, 1], [-1, 2]]
    .map((vertex) => vertex.map((value) => 0.566 * value)),
};
const MIN_AXIS_COVERAGE = 0.55; // an axis keeps its extent while the data spans this fraction of it
const MAX_SQUARE_MARKER_PX = 3; // so small a square looks like a circle, and is several times faster to draw
const MIN_TICK_SPACING_PX = 13;
const TICK_AXIS_MARGIN_PX = 100;
const GRID_COLOR = "rgba(128,134,145,0.2)";
const EXTENT_TRACE_STYLE = { mode: "markers", marker: { opacity: 0, size: 9 }, hoverinfo: "skip", showlegend: false };
const HIDDEN_TOOLS = ["toImage", "autoScale2d", "zoomIn2d", "zoomOut2d", "resetCameraLastSave3d"];

/** Load plotly.js once for all components. A failed request is retried by the next call. */
function loadPlotly() {
  window.linregPlotlyPromise ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: PLOTLY_URL });
    script.addEventListener("load", () => resolve(window.Plotly));
    script.addEventListener("error", () => {
      window.linregPlotlyPromise = undefined;
      reject(new Error(`${PLOTLY_URL} could not be loaded.`));
    });
    document.head.append(script);
  });
  return window.linregPlotlyPromise;
}

/** Return `values`, which is an array or Plotly's base64 encoding of one, as a typed array. Null becomes NaN. */
function decodeArray(values) {
  if (values.bdata === undefined) return Float64Array.from(values, (value) => value ?? NaN);
  const text = atob(values.bdata);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new TYPED_ARRAYS[values.dtype](bytes.buffer);
}

function isCanvasTrace({ type = "scatter", mode, marker, fill = "toself", error_x, error_y }) {
  if (type !== "scatter" || error_x || error_y) return false;
  return mode === "lines" ? fill === "toself" : mode === "markers" && typeof marker?.color === "string";
}

function isOnMainAxes({ xaxis = "x", yaxis = "y" }) {
  return xaxis === "x" && yaxis === "y";
}

/** Return the minimum and maximum of the finite values in `arrays`, or undefined if there are none. */
function computeExtent(arrays) {
  let [low, high] = [Infinity, -Infinity];
  for (const values of arrays) {
    for (const value of values) {
      if (value < low && Number.isFinite(value)) low = value;
      if (value > high && Number.isFinite(value)) high = value;
    }
  }
  return low <= high ? [low, high] : undefined;
}

/** Return whether `outer` contains `extent`, and is not much wider. Either may be undefined. */
function fitsWithin(extent, outer) {
  if (!extent || !outer) return false;
  const [low, high] = extent;
  return low >= outer[0] && high <= outer[1] && high - low >= MIN_AXIS_COVERAGE * (outer[1] - outer[0]);
}

/** Return `extent` widened by `fraction` of its span at each end. */
function padExtent(extent, fraction) {
  if (!extent) return undefined;
  const [low, high] = extent;
  return [low - fraction * (high - low), high + fraction * (high - low)];
}

function formatDate(milliseconds) {
  return Number.isFinite(milliseconds) ? new Date(milliseconds).toISOString().slice(0, -1) : null;
}

/** Plotly reads milliseconds in the browser's time zone, so a date axis gets ISO strings. */
function convertDates(trace) {
  return { ...trace, x: Array.from(decodeArray(trace.x), formatDate) };
}

/** Return `axis` with only as many of its labeled ticks as fit in `length` pixels. */
function thinTicks(axis, length) {
  if (!axis.ticktext) return axis;
  const step = Math.ceil((axis.ticktext.length * MIN_TICK_SPACING_PX) / Math.max(length - TICK_AXIS_MARGIN_PX, 50));
  const thin = (values) => Array.from(values).filter((_, index) => index % step === 0);
  return { ...axis, tickvals: thin(decodeArray(axis.tickvals)), ticktext: thin(axis.ticktext) };
}

function createMatrixAxis({ label }) {
  return { title: { text: label, font: { size: 11 } }, tickfont: { size: 10 }, nticks: 4, zeroline: false };
}

/** Return a scatter matrix as a grid of ordinary traces. Plotly's own needs WebGL, which is slow to start. */
function expandScatterMatrix({ data: [{ dimensions, marker, text }], layout }) {
  const size = dimensions.length - 1;
  const grid = { rows: size, columns: size, pattern: "coupled", xgap: 0.08, ygap: 0.08 };
  const expanded = { data: [], layout: { ...layout, grid, showlegend: false, hovermode: "closest" } };
  const suffixes = ["", ...Array.from({ length: size - 1 }, (_, index) => index + 2)];
  for (const [row, ySuffix] of suffixes.entries()) {
    const y = dimensions[row + 1];
    expanded.layout[`xaxis${ySuffix}`] = createMatrixAxis(dimensions[row]);
    expanded.layout[`yaxis${ySuffix}`] = createMatrixAxis(y);
    for (const [column, x] of dimensions.slice(0, row + 1).entries()) {
      const hovertemplate = `<b>%{text}</b><br>${x.label}: %{x:.6~g}<br>${y.label}: %{y:.6~g}<extra></extra>`;
      const axes = { xaxis: `x${suffixes[column]}`, yaxis: `y${ySuffix}` };
      expanded.data.push({ type: "scatter", mode: "markers", x: x.values, y: y.values, marker, text, hovertemplate, ...axes });
    }
  }
  return expanded;
}

function createTemplate(element) {
  const style = getComputedStyle(element);
  const [color, background, family] = ["text-color", "background-color", "font"].map((name) => style.getPropertyValue(`--st-${name}`));
  const axis = { gridcolor: GRID_COLOR, zerolinecolor: GRID_COLOR, automargin: true, title: { standoff: 8, font: { size: 13 } } };
  const sceneAxis = { gridcolor: "rgb(150,155,165)", showbackground: false };
  const layout = {
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { color, family, size: 12 },
    hoverlabel: { bgcolor: background, bordercolor: "rgb(128,134,145)", font: { color, family } },
    modebar: { bgcolor: "rgba(0,0,0,0)", color: "rgb(128,134,145)", activecolor: color },
    xaxis: axis,
    yaxis: axis,
    scene: { xaxis: sceneAxis, yaxis: sceneAxis, zaxis: sceneAxis },
  };
  return { layout };
}

function paintMarkers(context, { marker }, xs, ys) {
  const { color, size = 6, symbol = "circle", opacity = 1, line } = marker;
  const radius = size / 2;
  const vertices = SYMBOL_VERTICES[symbol.replace("-open", "")];
  const isOpen = symbol.endsWith("-open");
  Object.assign(context, { fillStyle: color, strokeStyle: color, lineWidth: line?.width ?? 1 });
  context.globalAlpha *= opacity;
  for (const [index, x] of xs.entries()) {
    const y = ys[index];
    if (!Number.isFinite(x + y)) continue;
    if (size <= MAX_SQUARE_MARKER_PX) {
      context.fillRect(x - 0.9 * radius, y - 0.9 * radius, 0.9 * size, 0.9 * size);
      continue;
    }
    context.beginPath();
    if (vertices) for (const [dx, dy] of vertices) context.lineTo(x + radius * dx, y + radius * dy);
    else context.arc(x, y, radius, 0, 2 * Math.PI);
    context.closePath();
    if (isOpen) context.stroke();
    else context.fill();
  }
}

function paintLine(context, { line: { color, width = 2, dash } = {}, fill, fillcolor }, xs, ys) {
  context.beginPath();
  let isConnected = false;
  for (const [index, x] of xs.entries()) {
    const isFinitePoint = Number.isFinite(x + ys[index]);
    if (isFinitePoint && isConnected) context.lineTo(x, ys[index]);
    else if (isFinitePoint) context.moveTo(x, ys[index]);
    isConnected = isFinitePoint;
  }
  Object.assign(context, { fillStyle: fillcolor, strokeStyle: color, lineWidth: width });
  context.setLineDash((DASH_PATTERNS[dash] ?? []).map((length) => length * Math.max(width, 3)));
  if (fill) context.fill();
  if (width) context.stroke();
}

export class ChartView {
  figure;
  #onSelect;
  #layers = []; // the traces that the canvas draws, with decoded coordinates
  #extents = {};
  #axisKey;
  #plotlyKey; // the arguments of the last call of Plotly.react, as JSON
  #width = 0;
  #isHovered = false;
  #isListening = false;
  #resizeObserver = new ResizeObserver(([entry]) => this.#resize(entry.contentRect.width));

  /**
   * Append a chart to `parent`. With `onSelect`, it has a lasso and a box, and calls `onSelect` with
   * `{points: [{customdata}]}` after a click, and with `{lasso: [{x, y}]}` or `{box: [{x, y}]}` after a drag.
   */
  constructor(parent, { onSelect } = {}) {
    this.#onSelect = onSelect;
    this.canvas = Object.assign(document.createElement("canvas"), { ariaHidden: "true" });
    this.plot = Object.assign(document.createElement("div"), { chartView: this });
    this.root = Object.assign(document.createElement("div"), { className: "chart-view" });
    this.root.append(this.canvas, this.plot);
    this.root.addEventListener("pointerenter", () => this.#enableHover());
    this.root.addEventListener("pointerleave", () => { this.#isHovered = false; });
    parent.append(this.root);
    this.#resizeObserver.observe(this.root);
  }

  /**
   * Draw `figure`, an object with Plotly's `data` and `layout`, and then dispatch a bubbling "chartdrawn" event.
   * If an automatic y axis must change, it gets `padding` times its span at each end, so that it changes less often.
   */
  async draw(figure, { padding = 0 } = {}) {
    this.figure = figure.data[0]?.type === "splom" ? expandScatterMatrix(figure) : figure;
    const { data, layout } = this.figure;
    const usesCanvas = data.some((trace) => trace.mode === "markers" && isCanvasTrace(trace));
    const traces = usesCanvas ? data.filter(isCanvasTrace) : [];
    this.#layers = traces.map((trace) => ({ trace, x: decodeArray(trace.x), y: decodeArray(trace.y) }));
    this.#updateExtents(padding);
    this.root.style.height = `${layout.height}px`;
    this.root.classList.toggle("has-error-bars", data.some((trace) => trace.error_x || trace.error_y));
    this.#width ||= this.root.clientWidth;
    await this.#render();
    this.root.dispatchEvent(new Event("chartdrawn", { bubbles: true }));
  }

  /** Return the figure with all its traces, and with the axis ranges and hidden traces that are on screen. */
  getVisibleFigure() {
    const { layout } = this.figure;
    const hiddenTraces = new Set(this.#layers.filter((_, index) => !this.#isVisible(index)).map(({ trace }) => trace));
    const data = this.figure.data.filter((trace) => !hiddenTraces.has(trace));
    const views = Object.entries(this.plot.layout).filter(([name]) => /^([xy]axis|scene)/.test(name));
    const fixedViews = views.map(([name, view]) => [name, view.range ? { ...view, autorange: false } : view]);
    return structuredClone({
      data: layout.xaxis?.type === "date" ? data.map(convertDates) : data,
      layout: { ...layout, ...Object.fromEntries(fixedViews) },
    });
  }

  /** Return the data coordinates `[x, y]` of a pointer event. */
  getDataCoordinates({ clientX, clientY }) {
    const { left, top } = this.root.getBoundingClientRect();
    const { xaxis, yaxis } = this.#getAxes();
    return [xaxis.p2c(clientX - left - xaxis.offset), yaxis.p2c(clientY - top - yaxis.offset)];
  }

  destroy() {
    this.figure = undefined;
    this.#resizeObserver.disconnect();
    window.Plotly?.purge(this.plot);
    this.root.remove();
  }

  #updateExtents(padding) {
    const { xaxis, yaxis } = this.figure.layout;
    const axisKey = JSON.stringify([xaxis?.title, xaxis?.type, yaxis?.title]);
    const previous = axisKey === this.#axisKey ? this.#extents : {};
    const mainLayers = this.#layers.filter(({ trace }) => isOnMainAxes(trace));
    const [x, y] = ["x", "y"].map((name) => computeExtent(mainLayers.map((layer) => layer[name])));
    this.#axisKey = axisKey;
    // Changing both axes costs no more than changing one, so both get new padding.
    const isStable = (xaxis?.range || fitsWithin(x, previous.x)) && (yaxis?.range || fitsWithin(y, previous.y));
    const updateExtent = (extent, earlier, fraction) => (isStable ? earlier : padExtent(extent, earlier ? fraction : 0));
    this.#extents = {
      x: xaxis?.range ?? updateExtent(x, previous.x, padding / 2),
      y: yaxis?.range ?? updateExtent(y, previous.y, padding),
    };
  }

  #enableHover() {
    this.#isHovered = true;
    if (this.#layers.length) this.#render();
  }

  #resize(width) {
    if (Math.abs(width - this.#width) < 1) return;
    this.#width = width;
    this.#render();
  }

  async #render() {
    const Plotly = await loadPlotly();
    if (!this.figure || !this.#width) return;
    const plotlyKey = JSON.stringify({ data: this.#createTraces(), layout: this.#createLayout() });
    if (plotlyKey === this.#plotlyKey) return this.#paint();
    this.#plotlyKey = plotlyKey;
    const config = {
      displaylogo: false,
      showSendToCloud: false,
      showTips: false,
      scrollZoom: false,
      displayModeBar: this.#onSelect ? true : "hover",
      modeBarButtonsToRemove: [...HIDDEN_TOOLS, ...(this.#onSelect ? ["pan2d"] : ["select2d", "lasso2d"])],
    };
    await Plotly.react(this.plot, { ...JSON.parse(plotlyKey), config }); // Plotly mutates its arguments
    if (this.figure && !this.#isListening) this.#addPlotlyListeners();
  }

  /**
   * Return Plotly's traces: an empty one per layer for the legend, those that the canvas does not draw, and an
   * invisible one that spans the extents. While the pointer is on the chart, invisible copies provide hover labels.
   */
  #createTraces() {
    const { data, layout } = this.figure;
    const canvasTraces = this.#layers.map(({ trace }) => trace);
    const legendTraces = canvasTraces.map(({ name, mode, marker, line, fill, fillcolor, showlegend, legendgroup, legendrank }, index) => (
      { x: [null], y: [null], name, mode, marker, line, fill, fillcolor, showlegend, legendrank, legendgroup: legendgroup ?? `layer ${index}` }
    ));
    const traces = [...legendTraces, ...data.filter((trace) => !canvasTraces.includes(trace))];
    const subplotExtents = this.#layers.filter(({ trace }) => !isOnMainAxes(trace)).map(({ trace: { xaxis, yaxis }, x, y }) => (
      { xaxis, yaxis, x: computeExtent([x]), y: computeExtent([y]) }
    ));
    for (const extents of canvasTraces.length ? [this.#extents, ...subplotExtents] : []) {
      traces.push({ ...extents, ...EXTENT_TRACE_STYLE, x: extents.x ?? [null], y: extents.y ?? [null] });
    }
    for (const [index, trace] of canvasTraces.entries()) {
      if (!this.#isHovered || trace.hoverinfo === "skip") continue;
      traces.push({ ...trace, mode: "none", showlegend: false, legendgroup: legendTraces[index].legendgroup });
    }
    return layout.xaxis?.type === "date" ? traces.map(convertDates) : traces;
  }

  #createLayout() {
    const { xaxis = {}, yaxis = {}, ...layout } = this.figure.layout;
    return {
      ...layout,
      xaxis: thinTicks(xaxis, this.#width),
      yaxis: thinTicks(yaxis, layout.height),
      width: this.#width,
      template: createTemplate(this.root),
      modebar: { ...layout.modebar, uirevision: "constant" },
      uirevision: JSON.stringify([this.#axisKey, this.#extents]), // the user's zoom lasts until this changes
    };
  }

  #addPlotlyListeners() {
    this.#isListening = true;
    for (const type of ["plotly_afterplot", "plotly_relayouting"]) this.plot.on(type, () => this.#paint());
    this.#paint();
    if (!this.#onSelect) return;
    this.plot.on("plotly_click", ({ points: [{ customdata }] }) => {
      if (customdata !== undefined) this.#onSelect({ points: [{ customdata }] });
    });
    this.plot.on("plotly_selected", (event) => {
      if (!event?.lassoPoints && !event?.range) return;
      this.#onSelect(event.lassoPoints ? { lasso: [event.lassoPoints] } : { box: [event.range] });
      setTimeout(() => window.Plotly.update(this.plot, { selectedpoints: null }, { selections: [] }));
    });
  }

  #isVisible(layerIndex) {
    return this.plot.data[layerIndex]?.visible !== "legendonly";
  }

  /** Return the offset, length and pixel conversions of a trace's axes, which Plotly keeps in private fields. */
  #getAxes({ xaxis: xId = "x", yaxis: yId = "y" } = {}) {
    const { _fullLayout: fullLayout } = this.plot;
    const [xaxis, yaxis] = [xId, yId].map((id) => fullLayout[`${id[0]}axis${id.slice(1)}`])
      .map(({ _offset: offset, _length: length, c2p, p2c }) => ({ offset, length, c2p, p2c }));
    return { xaxis, yaxis };
  }

  #paint() {
    if (!this.figure || !this.#isListening) return;
    const scale = window.devicePixelRatio;
    const [width, height] = [this.#width, this.figure.layout.height].map((length) => Math.round(scale * length));
    const context = this.canvas.getContext("2d");
    if (width === this.canvas.width && height === this.canvas.height) context.reset();
    else Object.assign(this.canvas, { width, height });
    for (const [index, { trace, x, y }] of this.#layers.entries()) {
      if (!this.#isVisible(index)) continue;
      const paintTrace = trace.mode === "markers" ? paintMarkers : paintLine;
      const { xaxis, yaxis } = this.#getAxes(trace);
      context.save();
      context.setTransform(scale, 0, 0, scale, scale * xaxis.offset, scale * yaxis.offset);
      context.beginPath();
      context.rect(0, 0, xaxis.length, yaxis.length);
      context.clip();
      context.globalAlpha = trace.opacity ?? 1;
      paintTrace(context, trace, Array.from(x, (value) => xaxis.c2p(value)), Array.from(y, (value) => yaxis.c2p(value)));
      context.restore();
    }
  }
}
