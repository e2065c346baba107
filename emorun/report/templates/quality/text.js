// Elements and number formats. Users' text reaches the page only as text nodes.

const getElement = (id) => document.getElementById(id);

function createElement(tagName, properties, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

/** Like `replaceChildren`, without its limit on the number of arguments. */
function setChildren(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
}

const clampValue = (value, lower, upper) => Math.min(Math.max(value, lower), upper);
const formatCount = (count) => count.toLocaleString("en-US");
const formatSeconds = (time) => String(Number(time.toFixed(3)));
const formatValue = (value) => (Math.abs(value) >= 1000 ? value.toFixed(0) : value.toPrecision(4));

/** Return `time`, in seconds since 1970, such as "2022-02-07 09:53:03.25". */
function formatDate(time) {
  return new Date(Math.round(time * 1000))
    .toISOString()
    .replace("T", " ")
    .replace(/\.?0*Z/, "");
}

/** Return `time` in seconds and, if the event table gives dates or Unix times for `recording`, as a date. */
function formatClockTime(time, { timeForm }) {
  if (timeForm === "ELAPSED") return `${formatSeconds(time)} s`;
  return `${formatSeconds(time)} s (${formatDate(time)}${timeForm === "UTC" ? " UTC" : ""})`;
}
