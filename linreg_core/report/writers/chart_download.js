// Handles the PNG and SVG buttons of every chart on the page. The image is dark on white in any theme.

const TEXT_COLOR = "#1c2430";
const FONT_FAMILY = "Arial, sans-serif";
const PNG_SCALE = 3;
const MIN_WIDTH = 680;
const MIN_HEIGHT = 390;
const CHART_SELECTOR = ".js-plotly-plot";

async function exportChart(plot, format) {
  // A ChartView draws its markers on a canvas, so its element's own traces lack them.
  const { data, layout } = plot.chartView?.getVisibleFigure() ?? plot;
  const { width, height } = plot.getBoundingClientRect();
  const theme = { paper_bgcolor: "white", plot_bgcolor: "white", font: { color: TEXT_COLOR, family: FONT_FAMILY } };
  const axis = { gridcolor: "#e5e8ee", automargin: true, title: { standoff: 8 } };
  const figure = { data, layout: { ...layout, template: { layout: { ...theme, xaxis: axis, yaxis: axis } } } };
  return window.Plotly.toImage(figure, { format, width: Math.max(width, MIN_WIDTH), height: Math.max(height, MIN_HEIGHT), scale: format === "png" ? PNG_SCALE : 1 });
}

async function downloadChart({ target }) {
  const format = target.dataset?.save;
  if (!format) return;
  let ancestor = target;
  while (ancestor && !ancestor.querySelector(CHART_SELECTOR)) ancestor = ancestor.parentElement;
  const href = await exportChart(ancestor.querySelector(CHART_SELECTOR), format);
  const fileName = target.dataset.name.toLowerCase().match(/[\p{L}\p{N}]+/gu).join("-").slice(0, 120);
  Object.assign(document.createElement("a"), { href, download: `${fileName}.${format}` }).click();
}

// The dashboard can run this script more than once, so the previous listener is removed.
window.removeEventListener("click", window.linregDownloadListener);
window.linregDownloadListener = downloadChart;
window.addEventListener("click", downloadChart);
