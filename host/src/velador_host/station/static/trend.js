// The last minutes of a bed's heart rate. Where there was no reading there is no line.

import { svg } from "./dom.js";

const WIDTH = 400, HEIGHT = 104, LEFT = 28, TOP = 6, BOTTOM = 18;

export function trendChart(trend, elapsedS) {
  const series = Object.entries(trend?.hr_bpm ?? {});
  const points = series.flatMap(([, own]) => own);
  const rates = points.length ? points.map(([, bpm]) => bpm) : [70];
  const low = 10 * Math.floor((Math.min(...rates) - 5) / 10);
  const high = low + 20 * Math.ceil((Math.max(...rates) + 5 - low) / 20);
  const spanS = [120, 300].find((span) => points.every(([agoS]) => agoS <= span)) ?? trend.span_s;
  const x = (agoS) => (WIDTH - 2 - ((WIDTH - 2 - LEFT) * agoS) / spanS).toFixed(1);
  const y = (bpm) => (TOP + ((HEIGHT - TOP - BOTTOM) * (high - bpm)) / (high - low)).toFixed(1);

  const line = ([source, own]) => {
    const shown = own.filter(([agoS]) => agoS + elapsedS <= spanS);
    const steps = shown.map(([agoS, bpm], n) => {
      const joins = n > 0 && shown[n - 1][0] - agoS <= 2 * trend.step_s;
      return `${joins ? "L" : "M"}${x(agoS + elapsedS)} ${y(bpm)}h0`;
    });
    return svg("path", { class: `line ${source}`, d: steps.join("") });
  };
  const level = (bpm) => [
    svg("path", { class: "grid", d: `M${LEFT} ${y(bpm)}H${WIDTH}` }),
    svg("text", { x: LEFT - 5, y: y(bpm), dy: 4, "text-anchor": "end" }, bpm),
  ];
  return svg(
    "svg",
    { class: "trend", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Recent heart rate" },
    [low, (low + high) / 2, high].flatMap(level),
    svg("text", { x: LEFT, y: HEIGHT - 2 }, `${spanS / 60} min ago`),
    svg("text", { x: WIDTH, y: HEIGHT - 2, "text-anchor": "end" }, "now"),
    series.map(line),
  );
}
