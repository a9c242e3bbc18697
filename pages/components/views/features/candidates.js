// The ranked candidates: each with a small plot, what it adds, and a button that adds or removes it.

const PAGE_SIZE = 100;
const MIN_CANDIDATES_FOR_SEARCH = 13;
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const HEADERS = ["Column", "Plot", "R² added", "p-value", "Rows lost", "Action"];
const lists = new WeakMap();

function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// `points` has x and y in turn, each from 0 to 100.
function createThumbnail(points) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS(SVG_NAMESPACE, tag));
  let commands = "";
  for (let index = 0; index < points.length; index += 2) commands += `M${points[index]} ${100 - points[index + 1]}h0`;
  path.setAttribute("d", commands);
  svg.setAttribute("viewBox", "-4 -8 108 116");
  svg.setAttribute("preserveAspectRatio", "none");
  svg.ariaHidden = "true";
  svg.append(path);
  return svg;
}

class CandidateList {
  visibleCount = PAGE_SIZE;

  constructor(parent) {
    this.search = createElement("input", { type: "search", ariaLabel: "Find a candidate", placeholder: "Find a column" });
    this.search.addEventListener("input", () => this.render());
    this.body = createElement("tbody");
    const header = createElement("tr", {}, ...HEADERS.map((text) => createElement("th", { scope: "col" }, text)));
    const table = createElement("table", { ariaLabel: "Candidates" }, createElement("thead", {}, header), this.body);
    this.moreButton = createElement("button", { type: "button", onclick: () => this.showMore() }, "Show more");
    this.root = createElement("div", { className: "candidates" }, this.search, table, this.moreButton);
    parent.append(this.root);
  }

  receiveData({ candidates }, setTriggerValue) {
    const content = JSON.stringify(candidates);
    const isChanged = content !== this.content;
    Object.assign(this, { candidates, content, setTriggerValue });
    if (isChanged) this.render();
  }

  showMore() {
    this.visibleCount += PAGE_SIZE;
    this.render();
  }

  render() {
    this.search.hidden = this.candidates.length < MIN_CANDIDATES_FOR_SEARCH;
    const query = this.search.hidden ? "" : this.search.value.trim().toLowerCase();
    const matches = this.candidates.filter(({ name }) => name.toLowerCase().includes(query));
    const focusedName = this.body.contains(document.activeElement) ? document.activeElement.dataset.name : undefined;
    this.body.replaceChildren(...matches.slice(0, this.visibleCount).map((candidate) => this.createRow(candidate)));
    [...this.body.querySelectorAll("button")].find(({ dataset }) => dataset.name === focusedName)?.focus({ preventScroll: true });
    this.moreButton.hidden = matches.length <= this.visibleCount;
  }

  createRow({ name, isInModel, warning, gain, barWidth, pValue, rowsLost, points }) {
    const [verb, preposition] = isInModel ? ["Remove", "from"] : ["Add", "to"];
    const onclick = () => this.setTriggerValue("edit", { name, isAdded: !isInModel });
    const button = createElement("button", { type: "button", ariaLabel: `${verb} ${preposition} the model: ${name}`, onclick }, verb);
    button.dataset.name = name;
    const bar = createElement("span", { className: "candidate-bar" });
    bar.style.setProperty("--share", barWidth);
    const remarks = [isInModel && "In the model", warning && `⚠ ${warning}`].filter(Boolean).join(" · ");
    const cells = [[createThumbnail(points)], [bar, gain], [pValue], [rowsLost], [button]];
    return createElement(
      "tr",
      { className: isInModel ? "in-model" : "" },
      createElement("th", { scope: "row" }, name, createElement("small", {}, remarks)),
      ...cells.map((children) => createElement("td", {}, ...children)),
    );
  }
}

export default function renderCandidates({ data, parentElement, setTriggerValue }) {
  if (!lists.has(parentElement)) lists.set(parentElement, new CandidateList(parentElement));
  lists.get(parentElement).receiveData(data, setTriggerValue);
  return () => {
    lists.get(parentElement)?.root.remove();
    lists.delete(parentElement);
  };
}
