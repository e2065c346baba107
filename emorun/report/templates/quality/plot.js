// Draws signals, events, windows and axes. Lengths are in CSS pixels, and times on the event table's clock.

const LEFT_MARGIN = 72;
const RUG_HEIGHT = 10; // the strip above a signal: a row of ticks for accepted events, and one for rejected
const MIN_MARKER_SPACING = 10; // denser events appear only in that strip
const MAX_PERIOD_SECONDS = 3; // a longer heart period does not extend the axis
const TRACE_COLORS = ["#1f4e79", "#c77c00", "#a8558c"];
const rootStyle = getComputedStyle(document.documentElement);
const getColor = (name) => rootStyle.getPropertyValue(`--${name}`);

/** Return round values from `lower` to `upper`, at most about `maxCount`, with their labels. */
function listTicks(lower, upper, maxCount) {
  const minStep = (upper - lower) / Math.max(maxCount, 2);
  const power = 10 ** Math.floor(Math.log10(minStep));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= minStep);
  const decimalCount = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
  const first = Math.ceil(lower / step);
  return Array.from({ length: Math.floor(upper / step) - first + 1 }, (_, offset) => {
    const value = (first + offset) * step;
    const isShort = decimalCount <= 7 && Math.abs(value) < 1e13;
    return { value, label: isShort ? value.toFixed(decimalCount) : value.toExponential(2) };
  });
}

/** A cleared canvas that spans the times from `start` to `end`. */
class Plot {
  constructor(canvas, { start, end }) {
    const { width, height } = canvas.getBoundingClientRect();
    Object.assign(this, { start, end, height, right: width, width: Math.max(1, width - LEFT_MARGIN) });
    [canvas.width, canvas.height] = [width, height].map((length) => Math.round(length * devicePixelRatio));
    this.context = canvas.getContext("2d");
    this.context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(this.context, {
      font: "11px system-ui, Arial, sans-serif",
      textBaseline: "middle",
      lineJoin: "round",
    });
  }

  getX(time) {
    return LEFT_MARGIN + ((time - this.start) / (this.end - this.start)) * this.width;
  }

  getY(value) {
    const top = RUG_HEIGHT + 5;
    return top + ((this.upper - value) / (this.upper - this.lower)) * (this.height - top - 7);
  }

  /** Restrict all further drawing to the right of the margin. */
  clipMargin() {
    this.context.beginPath();
    this.context.rect(LEFT_MARGIN, 0, this.width, this.height);
    this.context.clip();
  }

  fillRectangle(color, left, top, width, height) {
    this.context.fillStyle = color;
    this.context.fillRect(left, top, width, height);
  }

  /** Fill the visible part of a time span, and return its left and right edge. */
  fillSpan(color, start, end, top = 0, height = this.height) {
    const [left, right] = [start, end].map((time) => clampValue(this.getX(time), LEFT_MARGIN, this.right));
    if (end > this.start && start < this.end)
      this.fillRectangle(color, left, top, Math.max(right - left, 1), height);
    return [left, right];
  }

  drawText(text, x, y, textAlign, color = "muted") {
    Object.assign(this.context, { textAlign, fillStyle: getColor(color) });
    this.context.fillText(text, x, y);
  }

  /** Draw `text` at the centre `x`, unless it would extend past `left` or `right`. */
  drawLabel(text, x, y, left, right, color) {
    const halfWidth = this.context.measureText(text).width / 2;
    if (x - halfWidth >= left && x + halfWidth <= right) this.drawText(text, x, y, "center", color);
  }

  drawDot(color, x, y, radius) {
    this.context.fillStyle = color;
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
    this.context.fill();
  }

  drawCross(color, x, y, radius) {
    Object.assign(this.context, { strokeStyle: color, lineWidth: radius / 2 });
    this.context.beginPath();
    for (const direction of [-radius, radius]) {
      this.context.moveTo(x - radius, y - direction);
      this.context.lineTo(x + radius, y + direction);
    }
    this.context.stroke();
  }

  /** Draw a tick for each of the ascending `times`, once for each pixel column. */
  drawRug(color, times, top, height) {
    let previousX = -1;
    for (const time of selectTimes(times, this.start, this.end)) {
      const x = Math.floor(this.getX(time));
      if (x !== previousX) this.fillRectangle(color, x, top, 1, height);
      previousX = x;
    }
  }

  /** Fit the value axis to the finite `values` and to at least `minRange`, and draw it. */
  drawValueAxis(values, minRange = 0) {
    const finiteValues = values.filter(Number.isFinite);
    const lower = finiteValues.reduce((left, right) => Math.min(left, right), Infinity);
    const upper = finiteValues.reduce((left, right) => Math.max(left, right), -Infinity);
    if (!finiteValues.length) {
      this.drawText("No data in this range", LEFT_MARGIN + this.width / 2, this.height / 2, "center");
      return;
    }
    const isConstant = upper - lower <= 1e-9 * Math.abs(upper) + 1e-300;
    const range = Math.max(minRange, isConstant ? Math.abs(upper) / 50 + 1e-3 : upper - lower);
    [this.lower, this.upper] = [(lower + upper - range) / 2, (lower + upper + range) / 2];
    for (const { value, label } of listTicks(this.lower, this.upper, Math.max(4, this.height / 24))) {
      this.fillRectangle("#00000010", LEFT_MARGIN, Math.round(this.getY(value)), this.width, 1);
      this.drawText(label, LEFT_MARGIN - 6, this.getY(value), "right");
    }
  }
}

/** Return the extremes of `trace` in each pixel column or, if its bins are wider than that, in each bin. */
function sampleTrace(plot, trace) {
  const binCount = (plot.end - plot.start) / trace.step;
  const size = Math.max(1, Math.floor(binCount / (plot.width * devicePixelRatio)));
  // Columns start at multiples of `size`, so that panning does not change their extremes.
  const first = Math.max(0, Math.floor((plot.start - trace.start) / trace.step / size) * size);
  const end = Math.min(trace.length, Math.ceil((plot.end - trace.start) / trace.step) + 1);
  const columns = [];
  for (let index = first; index < end; index += size) {
    const next = Math.min(index + size, trace.length);
    columns.push({
      x: plot.getX(trace.start + ((index + next - 1) / 2) * trace.step),
      width: ((next - index) / binCount) * plot.width,
      lower: trace.minima.getExtreme(index, next),
      upper: trace.maxima.getExtreme(index, next),
      hasGap: trace.isMissing?.getExtreme(index, next) > 0,
    });
  }
  return columns;
}

/** Draw the band between the extremes of `columns`, which is a line where they are single samples. */
function drawTrace(plot, columns, color) {
  const { context } = plot;
  const gapColor = getColor("gap");
  const segments = [[]];
  for (const column of columns) {
    const width = Math.max(column.width, 1) + 0.5;
    if (column.hasGap) plot.fillRectangle(gapColor, column.x - width / 2, plot.height - 4, width, 4);
    if (!Number.isNaN(column.lower)) segments.at(-1).push(column);
    else if (segments.at(-1).length) segments.push([]);
  }
  for (const segment of segments) {
    const isBand = segment.some((column) => column.lower !== column.upper);
    const hasWideBins = segment[0]?.width > 4;
    const fillStyle = hasWideBins ? `${color}66` : color;
    Object.assign(context, { fillStyle, strokeStyle: color, lineWidth: isBand ? 1 : 1.25 });
    context.beginPath();
    for (const { x, upper } of segment) context.lineTo(x, plot.getY(upper));
    if (isBand) {
      for (const { x, lower } of [...segment].reverse()) context.lineTo(x, plot.getY(lower));
      context.closePath();
      context.fill();
    }
    context.stroke();
    if (!isBand && (segment.length === 1 || hasWideBins)) {
      for (const { x, upper } of segment) plot.drawDot(color, x, plot.getY(upper), 1.5);
    }
  }
}

/** Return the centre of the band of `trace` at `time`; NaN in a gap. */
function interpolateTrace(trace, time) {
  const position = clampValue((time - trace.start) / trace.step, 0, trace.length - 1);
  const [before, after] = [Math.floor(position), Math.ceil(position)].map(
    (index) => (trace.minima.getExtreme(index, index + 1) + trace.maxima.getExtreme(index, index + 1)) / 2,
  );
  return before + (position % 1) * (after - before);
}

function drawSignal(plot, channel) {
  const sampledTraces = channel.traces.map((trace) => sampleTrace(plot, trace));
  plot.drawValueAxis(sampledTraces.flat().flatMap((column) => [column.lower, column.upper]));
  plot.clipMargin();
  sampledTraces.forEach((columns, axis) =>
    drawTrace(plot, columns, TRACE_COLORS[axis % TRACE_COLORS.length]),
  );

  const [trace] = channel.traces;
  const getMarkerY = (time) => {
    const y = plot.getY(interpolateTrace(trace, time));
    return Number.isNaN(y) ? plot.height / 2 : y;
  };
  const [acceptedColor, rejectedColor] = [getColor("accepted"), getColor("rejected")];
  const [accepted, rejected] = [channel.accepted, channel.rejected].map((times) =>
    selectTimes(times, plot.start, plot.end),
  );
  const hasSpace = (times) => times.length * MIN_MARKER_SPACING <= plot.width;
  if (hasSpace(accepted) && hasSpace(rejected)) {
    for (const time of accepted) plot.drawDot(acceptedColor, plot.getX(time), getMarkerY(time), 3.5);
  }
  if (hasSpace(rejected)) {
    for (const time of rejected) plot.drawCross(rejectedColor, plot.getX(time), getMarkerY(time), 4);
  }
}

/** Draw each heart period at the beat that ends it; as a cross if that time is in `rejected`. */
function drawPeriods(plot, { times, periods, rejected }) {
  const first = searchSorted(times, plot.start);
  const visiblePeriods = periods.subarray(first, searchSorted(times, plot.end));
  plot.drawValueAxis(
    visiblePeriods.map((period) => Math.min(period, MAX_PERIOD_SECONDS)),
    0.1,
  );
  plot.clipMargin();
  const radius = visiblePeriods.length * MIN_MARKER_SPACING <= plot.width ? 2.5 : 1.5;
  const rejectedColor = getColor("rejected");
  visiblePeriods.forEach((period, offset) => {
    const time = times[first + offset];
    const [x, y] = [plot.getX(time), plot.getY(Math.min(period, MAX_PERIOD_SECONDS))];
    if (selectTimes(rejected, time - 1e-4, time + 1e-4).length)
      plot.drawCross(rejectedColor, x, y, radius + 1);
    else plot.drawDot(TRACE_COLORS[0], x, y, radius);
  });
}

const getWindowColor = (window) => getColor(window.name === "baseline" ? "baseline" : "interval");

function listVisibleWindows(plot, trial) {
  return trial.windows.filter(
    (window) => window.isDefined && window.end > plot.start && window.start < plot.end,
  );
}

function shadeWindows(plot, trial, channelType) {
  const otherColor = getColor("other");
  for (const other of trial.recording.trials) {
    if (other !== trial) plot.fillSpan(otherColor, other.onset, other.offset);
  }
  for (const window of listVisibleWindows(plot, trial)) {
    const hasProblem = window.problems.some((problem) => problem.channel === channelType);
    const [left, right] = plot.fillSpan(
      hasProblem ? getColor("problem") : getWindowColor(window),
      window.start,
      window.end,
    );
    if (right - left < 4) continue;
    for (const x of [left, right]) plot.fillRectangle("#b4c0cb", Math.round(x), 0, 1, plot.height);
  }
}

function drawPanel(canvas, view, trial, channel) {
  const plot = new Plot(canvas, view);
  shadeWindows(plot, trial, channel.type);
  plot.fillRectangle(getColor("rule"), LEFT_MARGIN, plot.height - 1, plot.width, 1);
  if (channel.traces) drawSignal(plot, channel);
  else drawPeriods(plot, channel);
  if (channel.isDerived) return;
  plot.drawRug(getColor("accepted"), channel.accepted, 0, RUG_HEIGHT / 2);
  plot.drawRug(getColor("rejected"), channel.rejected, RUG_HEIGHT / 2, RUG_HEIGHT / 2);
}

/** Draw the ticks of the times after `origin`, with marks from `markTop` and labels at `labelY`; return them. */
function drawTimeAxis(plot, title, origin, markTop, labelY) {
  const labelWidth = plot.context.measureText((plot.end - origin).toFixed(3)).width;
  const ticks = listTicks(plot.start - origin, plot.end - origin, plot.width / (labelWidth + 20));
  for (const { value, label } of ticks) {
    const x = plot.getX(origin + value);
    plot.fillRectangle(getColor("muted"), Math.round(x), markTop, 1, 4);
    plot.drawLabel(label, x, labelY, LEFT_MARGIN - 4, plot.right);
  }
  plot.drawText(title, LEFT_MARGIN - 8, labelY, "right");
  return ticks;
}

function drawOnsetAxis(canvas, view, trial) {
  const plot = new Plot(canvas, view);
  drawTimeAxis(plot, "from onset", trial.onset, 17, 10);
  const drawBar = (color, { start, end }, text, textColor) => {
    const [left, right] = plot.fillSpan(color, start, end, 21, 17);
    if (right - left < 4) return;
    plot.fillRectangle("#fff", Math.round(left), 21, 1, 17);
    plot.drawLabel(text, (left + right) / 2, 30, left, right, textColor);
  };
  const otherColor = getColor("other");
  for (const other of trial.recording.trials) {
    if (other !== trial) drawBar(otherColor, { start: other.onset, end: other.offset }, other.label, "muted");
  }
  for (const window of listVisibleWindows(plot, trial))
    drawBar(getWindowColor(window), window, window.name, "text");
}

function drawClockAxis(canvas, view, { timeForm }) {
  const plot = new Plot(canvas, view);
  const ticks = drawTimeAxis(plot, "clock (s)", 0, 0, 13);
  if (timeForm === "ELAPSED") return;
  plot.drawText(timeForm === "UTC" ? "UTC" : "local time", LEFT_MARGIN - 8, 27, "right");
  for (const { value } of ticks) {
    plot.drawLabel(formatDate(value).split(" ")[1], plot.getX(value), 27, LEFT_MARGIN - 4, plot.right);
  }
}

/** Draw the trials and rejected events of the whole recording, which spans `bounds`, and outline `view`. */
function drawOverview(canvas, bounds, view, trial, channels) {
  const plot = new Plot(canvas, bounds);
  plot.drawText("recording", LEFT_MARGIN - 8, plot.height / 2, "right");
  plot.fillSpan(getColor("other"), bounds.start, bounds.end, 3, plot.height - 6);
  for (const other of trial.recording.trials) {
    const color = other === trial ? "#8fbde0" : "#d5d9dd";
    const [left] = plot.fillSpan(color, other.onset, other.offset, 3, plot.height - 6);
    plot.fillRectangle("#fff", left - 1, 3, 1, plot.height - 6);
  }
  for (const channel of channels) plot.drawRug(getColor("rejected"), channel.rejected, plot.height - 8, 5);
  const [left, right] = plot.fillSpan("#0065a018", view.start, view.end);
  Object.assign(plot.context, { strokeStyle: getColor("accent"), lineWidth: 1.5 });
  plot.context.strokeRect(left, 1, Math.max(right - left - 1, 1), plot.height - 2);
}
