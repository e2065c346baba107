// Connects the list, the viewer, the toolbar, the keyboard and the URL.

const pageIndex = JSON.parse(getElement("index").textContent);
const allTrials = createTrials(pageIndex);
const viewer = new Viewer();
const trialList = new TrialList(allTrials, (trial) => {
  getElement("trial").hidden = !trial;
  getElement("no-trial").hidden = Boolean(trial);
  if (!trial) return;
  renderHeading(trial);
  renderTables(trial, pageIndex.measures, (window) => {
    viewer.showSpan(window);
    viewer.element.scrollIntoView({ block: "nearest" });
  });
  viewer.showTrial(trial);
  history.replaceState(null, "", getFragment(trial));
});

function getFragment(trial) {
  return `#${trial.eventRow.replace(" ", "-")}`;
}

function selectLinkedTrial() {
  trialList.revealTrial(allTrials.find((trial) => getFragment(trial) === location.hash) ?? allTrials[0]);
}

const commands = [
  { button: "show-trial", keys: ["t"], run: () => viewer.showSpan(viewer.trial) },
  { button: "show-recording", keys: ["r"], run: () => viewer.showSpan(viewer.bounds) },
  { button: "show-beats", keys: ["b"], run: () => viewer.centerView(viewer.center, DETAIL_SECONDS) },
  { button: "zoom-in", keys: ["+", "="], run: () => viewer.zoomView(0.5) },
  { button: "zoom-out", keys: ["-"], run: () => viewer.zoomView(2) },
  { button: "previous-rejected", keys: ["p"], run: () => viewer.showRejectedEvent(-1) },
  { button: "next-rejected", keys: ["n"], run: () => viewer.showRejectedEvent(1) },
  { keys: ["arrowleft"], run: (event) => viewer.panView(event.shiftKey ? -1 : -0.25) },
  { keys: ["arrowright"], run: (event) => viewer.panView(event.shiftKey ? 1 : 0.25) },
  { keys: ["arrowup"], run: () => trialList.moveSelection(-1) },
  { keys: ["arrowdown"], run: () => trialList.moveSelection(1) },
  { keys: ["home"], run: () => trialList.moveSelection(-Infinity) },
  { keys: ["end"], run: () => trialList.moveSelection(Infinity) },
];
for (const { button, run } of commands) {
  if (button) getElement(button).onclick = run;
}
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const command = commands.find(({ keys }) => keys.includes(event.key.toLowerCase()));
  if (!command) return;
  event.preventDefault();
  command.run(event);
});
addEventListener("hashchange", selectLinkedTrial);
selectLinkedTrial();
