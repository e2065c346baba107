// The heading, the values and the problems of the selected trial.

function createTableRow(tagName, cells) {
  const elements = cells.map((cell) =>
    cell instanceof HTMLTableCellElement ? cell : createElement(tagName, {}, cell),
  );
  return createElement("tr", {}, ...elements);
}

function renderHeading(trial) {
  getElement("trial-title").textContent = `Subject ${trial.subject} · ${trial.label}`;
  getElement("trial-source").textContent = [
    trial.recording.name,
    `event table ${trial.eventRow}`,
    `stimulus set ${trial.stimulusSet}`,
    ...(trial.id ? [`trial ${trial.id}`] : []),
    `onset ${formatClockTime(trial.onset, trial.recording)}`,
    `duration ${formatSeconds(trial.offset - trial.onset)} s`,
  ].join(" · ");
}

/** `showWindow` is called with the window whose name is clicked. */
function renderTables(trial, measures, showWindow) {
  const createLink = (window) =>
    window.isDefined
      ? createElement("button", { title: "Show this window", onclick: () => showWindow(window) }, window.name)
      : window.name;
  const createValueCell = (window, value, column) => {
    if (value !== null) return formatValue(value);
    const title = window.problems.find((problem) => problem.feature === measures[column].name)?.text ?? "";
    return createElement("td", { className: "missing", title }, "–");
  };
  const describeEvents = (channel, { row }) => {
    const [accepted, rejected] = [channel.acceptedCounts[row], channel.rejectedCounts[row]];
    return formatCount(accepted) + (rejected ? ` + ${formatCount(rejected)} rejected` : "");
  };

  const channels = trial.recording.channels.filter((channel) => channel.eventName);
  const header = [
    "interval",
    "from (s)",
    "to (s)",
    ...measures.map((measure) => measure.name),
    ...channels.map((channel) => `${channel.type} ${channel.eventName}`),
  ];
  const valueRows = trial.windows.map((window) => [
    createLink(window),
    ...[window.start, window.end].map((time) => (window.isDefined ? formatSeconds(time) : "–")),
    ...window.values.map((value, column) => createValueCell(window, value, column)),
    ...channels.map((channel) => (window.isDefined ? describeEvents(channel, window) : "–")),
  ]);
  const problemRows = [
    ...trial.windows.flatMap((window) =>
      window.problems.map(({ channel, feature, text }) => [createLink(window), channel, feature, text]),
    ),
    ...trial.notes.map(({ channel, text }) => ["all", channel, "", text]),
  ];
  getElement("values").tHead.replaceChildren(createTableRow("th", header));
  setChildren(
    getElement("values").tBodies[0],
    valueRows.map((cells) => createTableRow("td", cells)),
  );
  setChildren(
    getElement("problems").tBodies[0],
    problemRows.map((cells) => createTableRow("td", cells)),
  );
  getElement("problems").hidden = !problemRows.length;
}
