// The Simulate screen's sliders. They also keep the page's URL current, and let the pointer drag the user's line.
// `LiveSliders` and `createRenderer` are defined by widgets/live_sliders.js.

const MANUAL_FIT_PLOT_SELECTOR = ".st-key-chart-Your-line .js-plotly-plot";

const roundToHundredths = (value) => Number(value.toFixed(2));

class SimulatorSliders extends LiveSliders {
  #events = new AbortController();

  constructor(parent) {
    super(parent);
    document.addEventListener("pointerdown", (event) => this.#startLineDrag(event), { signal: this.#events.signal });
  }

  update(data, trigger) {
    super.update(data, trigger);
    // Streamlit's own query parameters would add each change to the history, and Back would never leave the page.
    history.replaceState(history.state, "", `?${new URLSearchParams(data.query).toString().replaceAll("%2C", ",")}`);
  }

  destroy() {
    this.#events.abort();
    super.destroy();
  }

  /** The pointer moves the nearer end of the user's line, and the other end stays fixed. */
  #startLineDrag(event) {
    const view = event.target.closest(".nsewdrag")?.closest(MANUAL_FIT_PLOT_SELECTOR)?.chartView;
    if (!view) return;
    const [startX, startY] = view.getDataCoordinates(event);
    const [slope, intercept] = [this.getValue("my_slope"), this.getValue("my_intercept")];
    this.startDrag((move) => {
      const rise = view.getDataCoordinates(move)[1] - startY;
      const interceptChange = startX < 0.5 ? rise : 0;
      const slopeChange = startX < 0.5 ? -rise : rise;
      this.applyChanges({ my_intercept: roundToHundredths(intercept + interceptChange), my_slope: roundToHundredths(slope + slopeChange) });
    });
  }
}

export default createRenderer(SimulatorSliders);
