// The filters and the list of trials. Only the visible rows exist as elements.

const ROW_HEIGHT = 46;

/** Return a map from each key that `listKeys` gives to the trials that have it. */
function groupTrials(trials, listKeys) {
  const groups = new Map();
  for (const trial of trials) {
    for (const key of listKeys(trial)) {
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key).push(trial);
    }
  }
  return groups;
}

function listIdOptions(trials, key) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  return [...groupTrials(trials, (trial) => [trial[key]])].sort(([left], [right]) => compare(left, right));
}

function listProblemOptions(trials) {
  const names = new Map(); // a kind that has only one text keeps its numbers
  for (const { kind, channel, text } of trials.flatMap((trial) => trial.problems)) {
    const name = `${channel}: ${text}`;
    names.set(kind, (names.get(kind) ?? name) === name ? name : kind);
  }
  const groups = groupTrials(trials, (trial) => new Set(trial.problems.map((problem) => problem.kind)));
  const kinds = [...groups].map(([kind, members]) => [names.get(kind), members]);
  return [
    ["Any missing value", trials.filter((trial) => trial.missingCount)],
    ["Any rejected event", trials.filter((trial) => trial.rejectedCount)],
    ["Neither", trials.filter((trial) => !trial.missingCount && !trial.rejectedCount)],
    ...kinds.sort(([, left], [, right]) => right.length - left.length),
  ];
}

class TrialList {
  /** `onSelect` receives the selected trial, or undefined if no trial matches the filters. */
  constructor(trials, onSelect) {
    this.trials = trials;
    this.onSelect = onSelect;
    this.element = getElement("trial-list");
    this.filters = [
      this.createFilter("subject-filter", listIdOptions(trials, "subject")),
      this.createFilter("label-filter", listIdOptions(trials, "label")),
      this.createFilter("problem-filter", listProblemOptions(trials)),
    ];
    this.matches = trials;
    getElement("filters").addEventListener("change", () => this.applyFilters(this.selected));
    this.element.addEventListener("scroll", () => this.renderRows());
    new ResizeObserver(() => this.renderRows()).observe(this.element);
  }

  /** Fill a select element with `groups` of [name, trials], and return the getter of the chosen trials. */
  createFilter(id, groups) {
    const options = [["All", this.trials], ...groups];
    const select = getElement(id);
    setChildren(
      select,
      options.map(([name, trials]) => new Option(`${name} (${formatCount(trials.length)})`)),
    );
    return () => new Set(options[select.selectedIndex][1]);
  }

  /** List the matching trials, and select `preferredTrial` if it is among them, or else the first. */
  applyFilters(preferredTrial) {
    const sets = this.filters.map((getTrials) => getTrials());
    this.matches = this.trials.filter((trial) => sets.every((set) => set.has(trial)));
    const order = getElement("order").value;
    if (order !== "index") this.matches.sort((left, right) => right[order] - left[order]);
    const counts = [this.matches, this.trials].map((trials) => formatCount(trials.length));
    getElement("trial-count").textContent = `Trials: ${counts.join(" of ")}`;
    getElement("trial-rows").style.height = `${this.matches.length * ROW_HEIGHT}px`;
    this.selectTrial(this.matches.includes(preferredTrial) ? preferredTrial : this.matches[0]);
  }

  /** Select `trial`, and clear the filters if they hide it. */
  revealTrial(trial) {
    if (!this.matches.includes(trial)) {
      for (const select of document.querySelectorAll("select[id$=-filter]")) select.selectedIndex = 0;
    }
    this.applyFilters(trial);
  }

  moveSelection(rowCount) {
    const position = this.matches.indexOf(this.selected) + rowCount;
    this.selectTrial(this.matches[clampValue(position, 0, this.matches.length - 1)]);
  }

  selectTrial(trial) {
    const isChanged = trial !== this.selected;
    this.selected = trial;
    const top = this.matches.indexOf(trial) * ROW_HEIGHT;
    this.element.scrollTop = clampValue(
      this.element.scrollTop,
      top + ROW_HEIGHT - this.element.clientHeight,
      top,
    );
    this.element.setAttribute("aria-activedescendant", trial ? `option-${trial.index}` : "");
    this.renderRows();
    if (isChanged) this.onSelect(trial);
  }

  renderRows() {
    const first = Math.floor(this.element.scrollTop / ROW_HEIGHT);
    const trials = this.matches.slice(first, first + Math.ceil(this.element.clientHeight / ROW_HEIGHT) + 1);
    setChildren(
      getElement("trial-rows"),
      trials.map((trial, offset) => this.createRow(trial, first + offset)),
    );
  }

  createRow(trial, position) {
    const createCell = (className, text) => createElement("span", { className, title: text }, text);
    const row = createElement(
      "div",
      { id: `option-${trial.index}`, onclick: () => this.selectTrial(trial) },
      createCell("", `${trial.subject} · ${trial.label}`),
      createCell("missing", trial.missingCount ? `${formatCount(trial.missingCount)} missing` : ""),
      createCell("muted", `${trial.eventRow} · ${trial.recording.name}`),
      createCell("rejected", trial.rejectedCount ? `${formatCount(trial.rejectedCount)} rejected` : ""),
    );
    row.style.cssText = `top: ${position * ROW_HEIGHT}px; height: ${ROW_HEIGHT}px`;
    row.setAttribute("role", "option");
    row.setAttribute("aria-selected", trial === this.selected);
    row.setAttribute("aria-posinset", position + 1);
    row.setAttribute("aria-setsize", this.matches.length);
    return row;
  }
}
