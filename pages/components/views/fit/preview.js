// Shows a change in the sidebar on the Fit screen without waiting for a Streamlit rerun, which takes several times as
// long. While the screen is open, `window.linregPreview` is a `Preview`. The finding and the charts draw its `content`
// in place of their own data, and redraw on each "linregpreview" event.

const MAX_COMMIT_DELAY_MS = 250;
const DIMMING_DELAY_MS = 400; // the stale parts of the screen are dimmed only during a longer preview
const SIDEBAR_UPDATE_DELAY_MS = 20;

export class Preview {
  content;
  #nextChanges;
  #isPending = () => false;
  #activeFetch;

  /**
   * Preview `changes`, which has the `settings` or the `edits` of server/fit_preview.py. `isPending` returns whether
   * the server's state still lacks them. The promise resolves when they are on screen, or after a short timeout.
   */
  showChanges(changes, isPending) {
    if (changes.edits && !this.options.allowsEdits) return Promise.resolve();
    this.#nextChanges = changes;
    this.#isPending = isPending;
    this.#activeFetch ??= this.#fetchLatest().finally(() => { this.#activeFetch = undefined; });
    return new Promise((resolve) => {
      setTimeout(resolve, MAX_COMMIT_DELAY_MS);
      this.#activeFetch.then(() => requestAnimationFrame(() => setTimeout(resolve)));
    });
  }

  /** Receive the `options` of a rerun that has sent its charts. If it has applied the changes, the preview ends. */
  update(options) {
    this.options = options;
    setTimeout(() => this.#isPending() || this.discard(), SIDEBAR_UPDATE_DELAY_MS);
  }

  discard() {
    this.#nextChanges = undefined;
    this.#isPending = () => false;
    if (this.content) this.#publish(undefined);
  }

  /** Fetch one preview at a time, and skip changes that are superseded in the meantime. */
  async #fetchLatest() {
    const { url, request } = this.options;
    const body = JSON.stringify({ ...request, ...this.#nextChanges });
    this.#nextChanges = undefined;
    // The rerun reports a model that cannot be fitted, and Streamlit reports a lost connection.
    const content = await fetch(url, { method: "POST", body }).then((response) => response.ok && response.json()).catch(() => false);
    if (content && this.#isPending()) this.#publish(content);
    if (this.#nextChanges) await this.#fetchLatest();
  }

  #publish(content) {
    this.content = content;
    const updateClass = () => document.documentElement.classList.toggle("is-previewing", this.content !== undefined);
    if (content) setTimeout(updateClass, DIMMING_DELAY_MS);
    else updateClass();
    window.dispatchEvent(new Event("linregpreview"));
  }
}
