// One bed's panel. `elapsedS` is the time since the host last answered: values age, and expire, without it.

import { el } from "./dom.js";
import { SOURCES, duration, pairs, sentence, strongestBand, title } from "./wording.js";

const STATES = { online: "● Online", stopped: "■ Stopped", offline: "▲ Offline", unknown: "? Unknown" };
const ORDER = ["hrv", "eye_activity", "expression", "valence", "arousal"];
const BACKLOG_WORTH_SAYING = 100;

const isAgreed = (bed, source) => bed.scopes.includes(source === "camera" ? "camera" : "contact");

export function bedPanel(bed, chart, elapsedS, hostLost) {
  const state = hostLost ? "unknown" : bed.state;
  const readings = bed.readings.map((reading) => aged(reading, bed, elapsedS, hostLost));
  return el(
    "article",
    { class: `bed ${state}`, "data-bed": bed.name, "aria-label": bed.name },
    el(
      "div",
      { class: "heading" },
      el("h2", {}, bed.name),
      el("span", { class: "person" }, bed.person ?? "Empty"),
      bed.simulated && el("span", { class: "simulated" }, "Simulated"),
      el("span", { class: "state" }, STATES[state]),
    ),
    el("div", { class: "notices" }, notices(bed, state, elapsedS)),
    bed.person ? body(bed, readings, chart) : el("p", { class: "vacant" }, "Nobody is admitted, so nothing is recorded."),
  );
}

// Gives a reading its age now and, unless it can be shown, the reason.
function aged(reading, bed, elapsedS, hostLost) {
  const isLive = !hostLost && reading.live_for_s > elapsedS;
  const reason = isLive ? reading.withheld : (bed.sensors[reading.source]?.problem ? "no signal" : "no recent reading");
  return { ...reading, values: isLive ? reading.values : {}, reason, age: `${duration(reading.age_s + elapsedS)} ago` };
}

function notices(bed, state, elapsedS) {
  const since = bed.heard_ago_s === null ? "since the host started" : `for ${duration(bed.heard_ago_s + elapsedS)}`;
  const sensors = Object.entries(bed.sensors).filter(([, sensor]) => sensor.problem ?? sensor.note);
  return [
    state === "offline" && ["bad", `Not monitored: no word from the node ${since}. Check its power and network.`],
    state === "stopped" && ["warn", `Not monitored: the node has been stopped ${since}.`],
    ...bed.problems.map((problem) => ["bad", sentence(problem)]),
    ...sensors.map(([source, { problem, note }]) => [
      problem && isAgreed(bed, source) ? "warn" : "plain",
      `${SOURCES[source]}: ${problem ?? note}`,
    ]),
    bed.backlog > BACKLOG_WORTH_SAYING && ["plain", `${bed.backlog.toLocaleString()} earlier readings are on their way.`],
  ]
    .filter(Boolean)
    .map(([level, text]) => el("p", { class: `notice ${level}` }, text));
}

function body(bed, readings, chart) {
  const rank = ({ kind }) => (ORDER.includes(kind) ? ORDER.indexOf(kind) : ORDER.length);
  const rows = readings.filter(({ kind }) => kind !== "heart_rate" && kind !== "eeg_bands");
  rows.sort((a, b) => rank(a) - rank(b) || title(a).localeCompare(title(b)));
  const eeg = readings.filter(({ kind }) => kind === "eeg_bands");
  const inferred = rows.filter(({ model }) => model);
  const rates = ["ppg", "camera"].map((source) => heartRate(bed, source, readings)).filter(Boolean);
  return el(
    "div",
    {},
    rates.length > 0 && el("div", { class: "rates" }, rates),
    rates.length > 0 && chart,
    el("div", { class: "measured" }, rows.filter(({ model }) => !model).map(row), eeg.length > 0 && eegRow(eeg)),
    inferred.length > 0 &&
      el("section", { class: "inferred" }, el("h3", {}, "Inferred by a model, not measured"), inferred.map(row)),
    el("p", { class: "consent" }, `Agreed to: ${bed.scopes.join(", ")}`),
  );
}

function heartRate(bed, source, readings) {
  const reading = readings.find((r) => r.kind === "heart_rate" && r.source === source);
  if (!isAgreed(bed, source) || (!reading && !bed.sensors[source])) return null;
  const bpm = reading && !reading.reason ? reading.values.hr_bpm : null;
  const isShown = typeof bpm === "number";
  const remark = isShown ? (reading.values.irregular ? "irregular rhythm" : "") : (reading?.reason ?? "no reading");
  return el(
    "div",
    { class: `rate ${source}` },
    el("h3", {}, SOURCES[source], el("span", { class: "age" }, reading?.age)),
    el("p", {}, el("strong", { class: isShown ? "live" : "none" }, isShown ? bpm.toFixed(0) : "– –"), " bpm"),
    el("p", { class: "reason" }, sentence(remark)),
  );
}

function row(reading) {
  const name = reading.model
    ? el("button", { "data-model": reading.model, title: "About this model" }, title(reading))
    : title(reading);
  const values = pairs(reading).map(([label, value]) => el("span", {}, label && `${label} `, el("b", {}, `${value}`)));
  return labelled(name, reading.reason ? el("span", { class: "reason" }, sentence(reading.reason)) : values, reading);
}

function eegRow(channels) {
  const cell = ({ channel, reason, values }) =>
    el(
      "span",
      { class: `channel ${reason ? "poor" : values.contact}` },
      `${channel} `,
      el("b", {}, reason ? "–" : strongestBand(values)),
      !reason && values.contact !== "good" && ` ${values.contact} contact`,
    );
  const why = (reason) => `${channels.filter((c) => c.reason === reason).map((c) => c.channel).join(", ")}: ${reason}`;
  const reasons = [...new Set(channels.map(({ reason }) => reason).filter(Boolean))];
  const content = [...channels.map(cell), ...reasons.map((reason) => el("span", { class: "reason" }, why(reason)))];
  return labelled("EEG", content, channels[0]);
}

function labelled(name, content, reading) {
  return el(
    "div",
    { class: "row", "data-kind": reading.kind },
    el("span", { class: "name" }, name),
    el("span", { class: "values" }, content),
    el("span", { class: "age" }, reading.age),
  );
}
