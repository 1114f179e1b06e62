// A chart of one number over simulated time, with both axes.

const margin = { left: 52, right: 8, top: 8, bottom: 20 };
const minute = 60, hour = 3600, day = 86400;
const timeSteps = [1, 5, 15, minute, 5 * minute, 15 * minute, hour, 3 * hour, 6 * hour, 12 * hour, day, 2 * day, 7 * day];
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumFractionDigits: 1 });

// clock writes a time as 2025-03-03 08:00:00, in the browser's zone.
export const clock = seconds => new Date(seconds * 1000).toLocaleString("sv-SE");

function element(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

// roundStep returns the least of 1, 2, 5, 10, 20... that is at least so large.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * [1, 2, 5, 10].find(factor => factor * power >= least);
}

function timeTicks(from, to, maxTicks) {
  const least = (to - from) / maxTicks;
  const step = timeSteps.find(s => s >= least) ?? day * roundStep(least / day);
  const zone = -60 * new Date(from * 1000).getTimezoneOffset();
  const ticks = [];
  for (let time = Math.ceil((from + zone) / step) * step - zone; time <= to; time += step) {
    const [date, hours] = clock(time).split(" ");
    const label = step >= day || hours === "00:00:00" ? date : hours.slice(0, step < minute ? 8 : 5);
    ticks.push({ time, label });
  }
  return ticks;
}

// draw shows points of [time, value] as steps, on a scale that reaches at least the ceiling.
export function draw(svg, points, ceiling) {
  const { width, height } = svg.getBoundingClientRect();
  const right = width - margin.right, bottom = height - margin.bottom;
  const from = points[0][0], to = Math.max(points.at(-1)[0], from + 1);
  const step = roundStep(ceiling / 4), top = Math.max(ceiling, 1);
  const x = time => margin.left + (right - margin.left) * (time - from) / (to - from);
  const y = value => bottom - (bottom - margin.top) * value / top;

  const parts = [];
  for (let value = 0; value <= top; value += step) {
    parts.push(element("line", { x1: margin.left, x2: right, y1: y(value), y2: y(value) }));
    parts.push(element("text", { class: "value", x: margin.left - 6, y: y(value) + 4, "text-anchor": "end" }, compact.format(value)));
  }
  for (const { time, label } of timeTicks(from, to, Math.max(width / 100, 2))) {
    parts.push(element("line", { x1: x(time), x2: x(time), y1: margin.top, y2: bottom + 4 }));
    parts.push(element("text", { class: "time", x: x(time), y: height - 3, "text-anchor": x(time) > right - 30 ? "end" : "middle" }, label));
  }
  const steps = points.map(([time, value]) => `H${x(time)}V${y(value)}`).join("");
  parts.push(element("path", { d: `M${margin.left} ${bottom}${steps}H${right}V${bottom}` }));
  svg.replaceChildren(...parts);
}
