// Asks the host for the ward each second, and keeps the page true when it does not answer.

import { bedPanel } from "./bed.js";
import { el, update } from "./dom.js";
import { trendChart } from "./trend.js";

const POLL_MS = 1000, TREND_MS = 3000, LOST_S = 4;
const byId = (id) => document.getElementById(id);
const trends = new Map();
let ward = null, answered = stamp(), refused = false;

// The monotonic clock may stand still while a tablet sleeps, and the date may be set back: take the longer.
function stamp() {
  const [monotonic, date] = [performance.now(), Date.now()];
  return () => Math.max(performance.now() - monotonic, Date.now() - date) / 1000;
}

async function ask(path) {
  const response = await fetch(`api/${path}`, { signal: AbortSignal.timeout(1000 * LOST_S) });
  refused = response.status === 401;
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response.json();
}

async function keepAsking(work, pauseMs) {
  await work().catch(console.warn);
  draw();
  setTimeout(keepAsking, pauseMs, work, pauseMs);
}

async function askWard() {
  const asked = stamp();
  ward = await ask("beds");
  answered = asked;
  ward.beds.sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }));
}

async function askTrends() {
  for (const { name, stay } of ward?.beds.filter((bed) => bed.stay) ?? []) {
    const asked = stamp();
    trends.set(name, { stay, asked, trend: await ask(`beds/${encodeURIComponent(name)}/trend`) });
  }
}

function chartOf(bed) {
  const own = trends.get(bed.name);
  return own?.stay === bed.stay ? trendChart(own.trend, own.asked()) : trendChart(null, 0);
}

function draw() {
  const elapsedS = answered(), lost = elapsedS > LOST_S, beds = ward?.beds ?? [];
  const fix = refused ? "Open the address that the host printed, with its token." : "Check that it is running.";
  const problems = lost ? [`No connection to the host: nothing on this page is live. ${fix}`] : (ward?.problems ?? []);
  const count = (state) => beds.filter((bed) => bed.state === state).length;
  const counts = ["online", "stopped", "offline"].filter(count).map((state) => `${count(state)} ${state}`);
  const say = (id, text) => update(byId(id), [new Text(text)]);
  say("alert", problems.join(" "));
  say("summary", lost ? "" : counts.join(" · "));
  say("clock", new Date().toLocaleTimeString());
  say("set-aside", ward?.set_aside ? `Malformed messages set aside: ${ward.set_aside}.` : "");
  byId("alert").hidden = problems.length === 0;
  byId("empty").hidden = !ward || beds.length > 0;
  update(byId("beds"), beds.map((bed) => bedPanel(bed, chartOf(bed), elapsedS, lost)));
}

async function showCard(model) {
  const card = await ask(`cards/${encodeURIComponent(model)}`);
  const list = (heading, items) => [el("h3", {}, heading), el("ul", {}, items.map((item) => el("li", {}, item)))];
  byId("card-text").replaceChildren(
    el("h2", { id: "card-title" }, card.title),
    el("p", {}, card.summary),
    ...list("How well it does", card.performance),
    ...list("Limits", card.limits),
    ...list("Data", [card.data]),
    el("p", { class: "age" }, `Model ${card.id}`),
  );
  byId("card").showModal();
}

byId("beds").addEventListener("click", ({ target }) => target.dataset.model && showCard(target.dataset.model));
document.addEventListener("visibilitychange", draw);
setInterval(draw, 500);
await keepAsking(askWard, POLL_MS);
keepAsking(askTrends, TREND_MS);
