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

/** The exact minimum (`sign` -1) or maximum (`sign` 1) of any range of `values`, from cached partial results. */
class Pyramid {
  constructor(values, sign) {
    this.sign = sign;
    // An entry of a higher level is the maximum of `sign * values` below it, or NaN until that is needed.
    this.levels = [values];
    while (this.levels.at(-1).length > PYRAMID_FACTOR) {
      this.levels.push(new Float64Array(Math.floor(this.levels.at(-1).length / PYRAMID_FACTOR)).fill(NaN));
    }
  }

  /** Return the maximum of `sign * values` below the entries from `first` up to `end` of a level. */
  scanLevel(depth, first, end) {
    const level = this.levels[depth];
    const sign = depth ? 1 : this.sign;
    let maximum = -Infinity;
    for (let index = first; index < end; index++) {
      if (depth && Number.isNaN(level[index])) {
        level[index] = this.scanLevel(depth - 1, index * PYRAMID_FACTOR, (index + 1) * PYRAMID_FACTOR);
      }
      const value = sign * level[index];
      if (value > maximum) maximum = value;
    }
    return maximum;
  }

  /** Return NaN if every value from `first` up to `end` is missing. */
  getExtreme(first, end) {
    let maximum = -Infinity;
    for (let depth = 0; ; depth++) {
      const parentFirst = Math.ceil(first / PYRAMID_FACTOR);
      const parentEnd = Math.floor(end / PYRAMID_FACTOR);
      if (parentFirst >= parentEnd || depth === this.levels.length - 1) {
        maximum = Math.max(maximum, this.scanLevel(depth, first, end));
        return maximum === -Infinity ? NaN : this.sign * maximum;
      }
      const head = this.scanLevel(depth, first, parentFirst * PYRAMID_FACTOR);
      maximum = Math.max(maximum, head, this.scanLevel(depth, parentEnd * PYRAMID_FACTOR, end));
      [first, end] = [parentFirst, parentEnd];
    }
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
  const stream = new ReadableStream({
    start(controller) {
      controller.enqueue(bytes);
      controller.close();
    },
  });
  return new Response(stream.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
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
