// Loads and decodes what quality_signals.py encodes.

const PYRAMID_FACTOR = 32;

/** Return the index of the first of the ascending `times` that is at least `time`. */
function searchSorted(times, time) {
  let lower = 0;
  let upper = times.length;
  while (lower < upper) {
    const middle = (lower + upper) >>> 1;
    if (times[middle] < time) lower = middle + 1;
    else upper = middle;
  }
  return lower;
}

const selectTimes = (times, start, end) =>
  times.subarray(searchSorted(times, start), searchSorted(times, end));

/** The exact minimum (`sign` -1) or maximum (`sign` 1) of any range of `values`, in logarithmic time. */
class Pyramid {
  constructor(values, sign) {
    this.sign = sign;
    this.levels = [values];
    while (this.levels.at(-1).length > PYRAMID_FACTOR) {
      const source = this.levels.at(-1);
      const level = new Float64Array(Math.floor(source.length / PYRAMID_FACTOR));
      for (let index = 0; index < level.length; index++) {
        level[index] = sign * this.scanRange(source, index * PYRAMID_FACTOR, (index + 1) * PYRAMID_FACTOR);
      }
      this.levels.push(level);
    }
  }

  /** Return the maximum of `sign * values`, ignoring NaN. */
  scanRange(values, first, end) {
    let maximum = -Infinity;
    for (let index = first; index < end; index++) {
      const value = this.sign * values[index];
      if (value > maximum) maximum = value;
    }
    return maximum;
  }

  /** Return NaN if every value from `first` up to `end` is missing. */
  getExtreme(first, end) {
    let maximum = -Infinity;
    for (const level of this.levels) {
      const parentFirst = Math.ceil(first / PYRAMID_FACTOR);
      const parentEnd = Math.floor(end / PYRAMID_FACTOR);
      if (parentFirst >= parentEnd || level === this.levels.at(-1)) {
        maximum = Math.max(maximum, this.scanRange(level, first, end));
        break;
      }
      const head = this.scanRange(level, first, parentFirst * PYRAMID_FACTOR);
      maximum = Math.max(maximum, head, this.scanRange(level, parentEnd * PYRAMID_FACTOR, end));
      [first, end] = [parentFirst, parentEnd];
    }
    return maximum === -Infinity ? NaN : this.sign * maximum;
  }
}

/** Resolve to the base64 data of each recording in the file `name`, by checksum. */
function loadDataFile(name) {
  return new Promise((resolve, reject) => {
    const script = createElement("script", { src: name });
    script.onload = script.onerror = (event) => {
      script.remove();
      if (event.type === "load") resolve(script.signalData ?? {});
      else reject(new Error(`The data file ${name} is missing.`));
    };
    document.head.append(script);
  });
}

async function decompressData(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return new Response(
    new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")),
  ).arrayBuffer();
}

const readBytes = (buffer, [first, end]) => new Uint8Array(buffer, first, end - first);
const readFloats = (buffer, [first, end]) => new Float64Array(buffer.slice(first, end));

function decodeSeries(buffer, series, { blockSize, maxCode }) {
  const [minima, steps] = [readFloats(buffer, series.minima), readFloats(buffer, series.steps)];
  const [lowBytes, highBytes] = [readBytes(buffer, series.lowBytes), readBytes(buffer, series.highBytes)];
  const values = new Float64Array(lowBytes.length);
  let code = 0;
  for (let block = 0; block < minima.length; block++) {
    const end = Math.min(values.length, (block + 1) * blockSize);
    for (let index = block * blockSize; index < end; index++) {
      code = (code + lowBytes[index] + (highBytes[index] << 8) - 128) & 0xffff;
      values[index] = code > maxCode ? NaN : minima[block] + code * steps[block];
    }
  }
  return values;
}

/** Return one axis of a channel: the extremes of its bins, whose centres lie `step` s apart from `start`. */
function decodeTrace(buffer, axis, channel) {
  const [minima, maxima = minima] = axis.series.map((series) => decodeSeries(buffer, series, channel));
  return {
    start: channel.start + (channel.binSize - 1) / 2 / channel.samplingRate,
    step: channel.binSize / channel.samplingRate,
    length: minima.length,
    minima: new Pyramid(minima, -1),
    maxima: new Pyramid(maxima, 1),
    isMissing: axis.isMissing && new Pyramid(readBytes(buffer, axis.isMissing).slice(), 1),
  };
}

function decodeChannel(buffer, channel) {
  const samples = channel.axes
    ? { traces: channel.axes.map((axis) => decodeTrace(buffer, axis, channel)) }
    : { times: readFloats(buffer, channel.times), periods: readFloats(buffer, channel.periods) };
  const [accepted, rejected] = [readFloats(buffer, channel.accepted), readFloats(buffer, channel.rejected)];
  return { ...channel, ...samples, accepted, rejected };
}

/** Resolve to the decoded channels of `recording`, or to null if `isCancelled()` once its file has loaded. */
async function loadChannels(recording, isCancelled) {
  const text = (await loadDataFile(recording.dataFile))[recording.checksum];
  if (isCancelled()) return null;
  const buffer = text && (await decompressData(text).catch(() => null));
  if (!buffer)
    throw new Error(`The data file ${recording.dataFile} is damaged, or belongs to another extraction.`);
  return recording.channels.map((channel) => decodeChannel(buffer, channel));
}
