// The signals of the selected trial: their panels, the visible range, and the mouse.

const MIN_VIEW_SECONDS = 0.05;
const DETAIL_SECONDS = 10;

/** Return the heart periods between all detected beats of `channel`; one that touches a rejected beat is rejected. */
function deriveHeartPeriods(channel) {
  const beatTimes = Float64Array.from([...channel.accepted, ...channel.rejected]).sort();
  const times = beatTimes.subarray(1);
  const periods = times.map((time, index) => time - beatTimes[index]);
  const rejectedBeats = new Set(channel.rejected);
  const rejected = times.filter(
    (time, index) => rejectedBeats.has(time) || rejectedBeats.has(beatTimes[index]),
  );
  return { type: channel.type, rejected, times, periods, isDerived: true };
}

function describeChannel(channel) {
  const createNote = (text) => createElement("span", { className: "muted" }, text);
  if (channel.isDerived) return [createElement("b", {}, `${channel.type}: time between detected beats (s)`)];
  const parts = [createElement("b", {}, channel.unit ? `${channel.type} (${channel.unit})` : channel.type)];
  if (channel.traces) {
    const binText = `, minimum and maximum of every ${channel.binSize} samples`;
    parts.push(
      createNote(`${Number(channel.samplingRate.toFixed(2))} Hz${channel.binSize > 1 ? binText : ""}`),
    );
  }
  return parts;
}

/** `enlargedKeys` holds the panels that the user has enlarged, so that they stay so in the next recording. */
function createPanel(channel, notes, enlargedKeys) {
  const canvas = createElement("canvas", {});
  const counts = createElement("span", { className: "muted" });
  const button = createElement("button", {});
  const noteElements = notes
    .filter(([type]) => type === channel.type && !channel.isDerived)
    .map(([, text]) => createElement("span", { className: "missing" }, text));
  const element = createElement(
    "div",
    { className: channel.isDerived ? "panel periods" : "panel" },
    createElement("p", {}, button, ...describeChannel(channel), counts, ...noteElements),
    createElement("div", {}, canvas),
  );
  element.dataset.channel = channel.type;
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", element.textContent);

  const key = `${channel.type} ${element.className}`;
  const applySize = () => {
    button.textContent = element.classList.toggle("enlarged", enlargedKeys.has(key)) ? "Reduce" : "Enlarge";
  };
  button.onclick = () => {
    if (!enlargedKeys.delete(key)) enlargedKeys.add(key);
    applySize();
  };
  applySize();
  return { channel, element, canvas, counts };
}

class Viewer {
  constructor() {
    this.element = getElement("signals");
    this.plots = getElement("plots");
    this.channels = [];
    this.panels = [];
    this.enlargedKeys = new Set();
    this.resizeObserver = new ResizeObserver(() => this.requestDraw());
    this.addPlotListeners();
    const overview = getElement("overview");
    overview.onpointerdown = overview.onpointermove = (event) => {
      if (event.buttons !== 1) return;
      overview.setPointerCapture(event.pointerId);
      this.centerView(this.getTime(event, this.bounds), this.duration);
    };
    for (const input of [getElement("view-start"), getElement("view-end")]) {
      input.onchange = () => this.readRangeInputs(input);
    }
  }

  get duration() {
    return this.view.end - this.view.start;
  }

  get center() {
    return (this.view.start + this.view.end) / 2;
  }

  async showTrial(trial) {
    const { recording } = trial;
    this.trial = trial;
    this.plots.classList.toggle("dated", recording.timeForm !== "ELAPSED");
    const spans = [...recording.channels, ...recording.trials];
    this.bounds = {
      start: spans.reduce((start, span) => Math.min(start, span.start), Infinity),
      end: spans.reduce((end, span) => Math.max(end, span.end), -Infinity),
    };
    this.showSpan(trial);
    if (recording === this.request?.recording) return;

    const request = (this.request = { recording });
    const isCancelled = () => request !== this.request;
    this.setChannels([]);
    this.setLoadError("");
    this.element.ariaBusy = this.isLoading = true;
    try {
      const channels = await loadChannels(recording, isCancelled);
      if (isCancelled()) return;
      this.setChannels(channels);
    } catch (error) {
      if (isCancelled()) return;
      this.request = null;
      this.setLoadError(
        `The signals cannot be shown. ${error.message} Keep the directory quality_data beside this page, ` +
          "or run emorun extract again. The values and problems below are complete.",
      );
    }
    this.isLoading = false;
    this.requestDraw();
  }

  setLoadError(message) {
    Object.assign(getElement("load-error"), { textContent: message, hidden: !message });
    this.element.hidden = Boolean(message);
  }

  setChannels(channels) {
    this.channels = channels;
    this.rejectedTimes = Float64Array.from(channels.flatMap((channel) => [...channel.rejected])).sort();
    this.panels = channels
      .flatMap((channel) =>
        channel.traces && channel.eventName === "beats" ? [channel, deriveHeartPeriods(channel)] : [channel],
      )
      .map((channel) => createPanel(channel, this.trial.recording.notes, this.enlargedKeys));
    this.resizeObserver.disconnect();
    for (const { canvas } of this.panels) this.resizeObserver.observe(canvas);
    setChildren(
      getElement("panels"),
      this.panels.map((panel) => panel.element),
    );
  }

  /** Show `duration` s from `start`, as far as the recording allows. */
  setView(start, duration) {
    const { bounds } = this;
    const length = Math.min(Math.max(duration, MIN_VIEW_SECONDS), bounds.end - bounds.start);
    const first = clampValue(start, bounds.start, bounds.end - length);
    this.view = { start: first, end: first + length };
    this.visitedTime = this.shownSpan = undefined;
    getElement("view-start").value = formatSeconds(this.view.start);
    getElement("view-end").value = formatSeconds(this.view.end);
    this.requestDraw();
  }

  showSpan({ start, end }) {
    const margin = 0.02 * (end - start);
    this.setView(start - margin, end - start + 2 * margin);
    this.shownSpan = { start, end };
  }

  centerView(time, duration) {
    this.setView(time - duration / 2, duration);
  }

  panView(share) {
    this.setView(this.view.start + share * this.duration, this.duration);
  }

  /** Multiply the duration by `factor`, keeping `time` where it is. */
  zoomView(factor, time = this.center) {
    const duration = Math.max(factor * this.duration, MIN_VIEW_SECONDS);
    this.setView(time - ((time - this.view.start) / this.duration) * duration, duration);
  }

  /** Return the time of the next (`direction` 1) or previous (-1) rejected event, or undefined. */
  findRejectedEvent(direction) {
    // The search starts at the edge of a trial, a window or a wide view, and otherwise at the centre.
    const span = this.shownSpan ?? (this.duration > 1.001 * DETAIL_SECONDS ? this.view : undefined);
    const origin = this.visitedTime ?? span?.[direction > 0 ? "start" : "end"] ?? this.center;
    const index = searchSorted(this.rejectedTimes, origin + direction * 1e-4);
    return this.rejectedTimes[direction > 0 ? index : index - 1];
  }

  showRejectedEvent(direction) {
    const time = this.findRejectedEvent(direction);
    if (time === undefined) return;
    this.centerView(time, Math.min(this.duration, DETAIL_SECONDS));
    this.visitedTime = time; // near an end of the recording, this is not the centre
  }

  /** Apply the range of the inputs. If `changedInput` has passed the other, keep the duration. */
  readRangeInputs(changedInput) {
    const [start, end] = ["view-start", "view-end"].map((id) => getElement(id).valueAsNumber);
    if (Number.isNaN(start + end)) this.panView(0);
    else if (start < end) this.setView(start, end - start);
    else if (changedInput.id === "view-start")
      this.setView(start, Math.min(this.duration, this.bounds.end - start));
    else this.setView(end - this.duration, this.duration);
  }

  /** Return the position of a pointer `event`, from 0 at the left of the plots to 1 at their right. */
  getShare(event) {
    const { left, width } = this.plots.getBoundingClientRect();
    return (event.clientX - left - LEFT_MARGIN) / (width - LEFT_MARGIN);
  }

  getTime(event, { start, end } = this.view) {
    return start + clampValue(this.getShare(event), 0, 1) * (end - start);
  }

  addPlotListeners() {
    const { plots } = this;
    let drag = null;
    plots.onpointerdown = (event) => {
      if (event.button !== 0 || event.target.matches("button")) return;
      plots.setPointerCapture(event.pointerId);
      drag = { event, view: this.view, isSelection: event.shiftKey };
    };
    plots.onpointermove = (event) => {
      if (drag && !drag.isSelection) {
        const share = this.getShare(drag.event) - this.getShare(event);
        this.setView(drag.view.start + share * this.duration, this.duration);
      }
      this.showCursor(event, drag?.isSelection ? drag.event : event);
    };
    plots.onpointerup = (event) => {
      if (drag?.isSelection && Math.abs(event.clientX - drag.event.clientX) > 3) {
        const times = [this.getTime(drag.event), this.getTime(event)];
        this.setView(Math.min(...times), Math.abs(times[1] - times[0]));
      }
      drag = null;
      this.showCursor(event, event);
    };
    plots.onpointercancel = plots.onpointerleave = () => {
      drag = null;
      getElement("cursor").hidden = true;
      getElement("cursor-time").textContent = "";
    };
    plots.ondblclick = (event) => {
      if (!event.target.matches("button")) this.zoomView(0.25, this.getTime(event));
    };
    const handleWheel = (event) => {
      if (this.getShare(event) < 0) return; // over the value axes, the wheel scrolls the page
      event.preventDefault();
      const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 33;
      if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        this.panView((scale * (event.deltaX || event.deltaY)) / plots.clientWidth);
      } else {
        this.zoomView(2 ** ((scale * event.deltaY) / 200), this.getTime(event));
      }
      this.showCursor(event, event);
    };
    plots.addEventListener("wheel", handleWheel, { passive: false });
  }

  /** Mark the range from the pointer position of `firstEvent` to that of `event`, and print the latter's time. */
  showCursor(event, firstEvent) {
    const width = this.plots.clientWidth - LEFT_MARGIN;
    const positions = [event, firstEvent].map(
      (item) => LEFT_MARGIN + clampValue(this.getShare(item), 0, 1) * width,
    );
    const cursor = getElement("cursor");
    cursor.hidden = false;
    cursor.style.left = `${Math.min(...positions)}px`;
    cursor.style.width = `${Math.abs(positions[1] - positions[0])}px`;
    const time = this.getTime(event);
    const { onset, recording } = this.trial;
    const clockText = recording.timeForm === "ELAPSED" ? `${formatSeconds(time)} s` : formatDate(time);
    getElement("cursor-time").textContent = `${formatSeconds(time - onset)} s from onset · ${clockText}`;
  }

  requestDraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (this.trial) this.drawPlots();
    });
  }

  drawPlots() {
    const { view, trial } = this;
    for (const { channel, counts } of this.panels.filter((panel) => panel.channel.eventName)) {
      const countEvents = (times) => formatCount(selectTimes(times, view.start, view.end).length);
      counts.textContent = `${channel.eventName} in view: ${countEvents(channel.accepted)} accepted, ${countEvents(channel.rejected)} rejected`;
    }
    drawOverview(getElement("overview"), this.bounds, view, trial, this.channels);
    drawOnsetAxis(getElement("onset-axis"), view, trial);
    drawClockAxis(getElement("clock-axis"), view, trial.recording);
    for (const { canvas, channel } of this.panels) drawPanel(canvas, view, trial, channel);
    getElement("previous-rejected").disabled = this.findRejectedEvent(-1) === undefined;
    getElement("next-rejected").disabled = this.findRejectedEvent(1) === undefined;
    this.element.ariaBusy = this.isLoading;
  }
}
