// How readings are put into words. Each kind gives [label, value] pairs; a missing value leaves its pair out.

const number = (value, digits, unit = "") => (typeof value === "number" ? `${value.toFixed(digits)}${unit}` : null);
const peak = (values, name) => (values[`${name}_clear`] ? number(values[`${name}_ms`], 0, " ms") : "unclear");
const BANDS = ["delta", "theta", "alpha", "beta", "gamma"];

export const SOURCES = { ppg: "Pulse sensor", camera: "Camera", eeg: "EEG", eog: "EOG" };

const KINDS = {
  hrv: {
    title: (reading) => (reading.source === "camera" ? "HRV, camera" : "HRV"),
    pairs: (v) => [["RMSSD", number(v.rmssd_ms, 0, " ms")], ["SDNN", number(v.sdnn_ms, 0, " ms")], ["LF/HF", number(v.fft_lf_hf, 1)]],
  },
  eye_activity: {
    title: () => "Eyes",
    pairs: (v) => [["Blinks", number(v.blinks_per_min, 0, "/min")], ["Saccades", number(v.saccades_per_min, 0, "/min")]],
  },
  erp: {
    title: (reading) => `ERP ${reading.event ?? ""} ${reading.channel ?? ""}`,
    pairs: (v) => [["N170", peak(v, "n170")], ["P300", peak(v, "p300")], ["Trials", number(v.trials, 0)]],
  },
  step_test: {
    title: () => "Step test",
    pairs: (v) => [["Latency", number(v.latency_ms, 0, " ms")], ["Peak", number(v.peak_velocity_deg_s, 0, "°/s")]],
  },
  expression: { title: () => "Expression", pairs: (v) => [["", v.label], ["Negative", number(v.negative_pct, 0, "%")]] },
  state: { title: () => "Site's model" },
};

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const title = (reading) => KINDS[reading.kind]?.title(reading) ?? sentence(reading.kind.replaceAll("_", " "));

export function pairs({ kind, values }) {
  const all = KINDS[kind]?.pairs?.(values) ?? ("label" in values ? [["", values.label]] : Object.entries(values).slice(0, 3));
  return all.filter(([, value]) => value !== null && value !== undefined);
}

export function strongestBand(values) {
  const share = (band) => values[`${band}_pct`] ?? -1;
  const band = BANDS.reduce((best, other) => (share(other) > share(best) ? other : best));
  return share(band) < 0 ? "–" : `${band} ${number(share(band), 0, "%")}`;
}

export function duration(seconds) {
  if (seconds < 100) return `${Math.floor(seconds)} s`;
  return seconds < 6000 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}
