// The trials of the page's index, with their windows and problems.

const problemKinds = new Map();

/** Problems that differ only in their numbers are one `kind`. */
function createProblem(channel, text, feature = "") {
  if (!problemKinds.has(text)) problemKinds.set(text, text.replace(/-?\d+(\.\d+)?(e[+-]?\d+)?/g, "…"));
  return { channel, text, feature, kind: `${channel}: ${problemKinds.get(text)}` };
}

function createWindow(index, recording, row, name, span) {
  const problems = index.measures.flatMap(({ channel, name: feature }, column) => {
    const text = index.problems[recording.problems[row][column]];
    return text ? [createProblem(channel, text, feature)] : [];
  });
  const rejectedCount = recording.channels.reduce((sum, channel) => sum + channel.rejectedCounts[row], 0);
  const [start, end] = span;
  return {
    row,
    name,
    start,
    end,
    isDefined: start !== null,
    values: recording.values[row],
    problems,
    rejectedCount,
  };
}

function createTrial(index, recording, position) {
  const trialIndex = recording.trialIndices[position];
  const spans = recording.windows[position];
  const windows = spans
    .map((span, offset) =>
      createWindow(
        index,
        recording,
        position * spans.length + offset,
        offset ? String(offset) : "baseline",
        span,
      ),
    )
    .slice(index.hasBaselines ? 0 : 1);
  const problems = windows.flatMap((window) => window.problems);
  const notes = recording.notes.map(([channel, text]) => createProblem(channel, text));
  const [onset, offset] = [spans[1][0], spans.at(-1)[1]];
  return {
    index: trialIndex,
    subject: index.trials.subject[trialIndex],
    label: index.trials.emotion[trialIndex],
    stimulusSet: index.trials.stimulus_set[trialIndex],
    id: index.trials.trial?.[trialIndex],
    eventRow: recording.eventRows[position],
    recording,
    windows,
    notes,
    onset,
    offset,
    start: Math.min(onset, spans[0][0] ?? onset),
    end: Math.max(offset, spans[0][1] ?? offset),
    missingCount: problems.length,
    rejectedCount: windows.reduce((sum, window) => sum + window.rejectedCount, 0),
    problems: [...problems, ...notes],
  };
}

/** Return every trial in the order of the event table, and give each recording its `trials`. */
function createTrials(index) {
  for (const recording of index.recordings) {
    recording.trials = recording.trialIndices.map((_, position) => createTrial(index, recording, position));
  }
  return index.recordings
    .flatMap((recording) => recording.trials)
    .sort((left, right) => left.index - right.index);
}
