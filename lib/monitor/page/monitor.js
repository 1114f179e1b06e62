// Names come from the trace, so they only ever go into textContent.

import { clock, draw } from "./chart.js";
import { follow, isOver, steer } from "./connection.js";

const $ = id => document.getElementById(id);
const count = n => n.toLocaleString("en-US");
let state = null;
let lostAt = null;
let refusal = "";

function bytes(n) {
  const step = Math.min(Math.floor(Math.log10(Math.max(n, 1)) / 3), 6);
  return (n / 1000 ** step).toFixed(step ? 1 : 0) + " " + ["B", "kB", "MB", "GB", "TB", "PB", "EB"][step];
}

function set(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function showNotice() {
  const stuck = "Nothing more can happen, and jobs still wait. Switch something on and resume, or just resume to end the run.";
  set($("notice"), refusal || state.error || (state.stuck ? stuck : ""));
}

async function order(request) {
  refusal = await steer(request);
  showNotice();
}

function fill(id, rows) {
  $(id).replaceChildren();
  for (const cells of rows) {
    const row = $(id).insertRow();
    for (const cell of cells) row.insertCell().textContent = cell;
  }
}

// A group's row is kept between updates, so that its button stays under the pointer.
function newGroupRow(index) {
  const row = $("groups").insertRow();
  for (let i = 0; i < 8; i++) row.insertCell();
  row.cells[1].className = "meter";
  row.cells[1].appendChild(document.createElement("div")).appendChild(document.createElement("i"));
  row.cells[7].className = "grid";
  row.cells[7].appendChild(document.createElement("button")).onclick = () => {
    const site = state.groups[index];
    order({ site: site.name, state: wanted(site) === "up" ? "down" : "up" });
  };
  return row;
}

// wanted is a site's state once the switches that wait have taken effect.
function wanted(site) {
  return state.waiting.findLast(s => s.site === site.name)?.state ?? site.state;
}

function showGroups() {
  const rows = $("groups").rows;
  while (rows.length > state.groups.length) $("groups").deleteRow(-1);
  state.groups.forEach((group, index) => {
    const row = rows[index] ?? newGroupRow(index);
    row.className = group.state;
    set(row.cells[0], group.name + ({ down: " (off)", drain: " (drained)" }[group.state] ?? ""));
    row.cells[0].title = row.cells[0].textContent;
    row.querySelector("i").style.width = 100 * group.used_cpus / Math.max(group.cpus, 1) + "%";
    set(row.cells[2], count(group.used_cpus) + " / " + count(group.cpus));
    [group.running, group.pending, group.completed, group.failures].forEach((n, i) => set(row.cells[3 + i], count(n)));
    set(row.querySelector("button"), wanted(group) === "up" ? "Switch off" : "Switch on");
  });
  const { running, pending, completed, failures } = state.unplaced;
  const numbers = [running, pending, completed, failures];
  if (state.grid) {
    fill("unplaced", [["At no site", "", "", ...numbers.map(count), ""]]);
  } else {
    fill("unplaced", numbers.some(n => n > 0) ? [["In no partition", "", "", ...numbers.map(count)]] : []);
  }
}

function showCharts() {
  for (const [name, field, least] of [["use", "used_cpus", state.total.cpus], ["queue", "pending", 0]]) {
    const peak = state.peaks[field];
    draw($(name + "-chart"), state.history.map(moment => [moment.time, moment[field]]), Math.max(peak.value, least));
    set($(name + "-peak"), peak.value ? `peak ${count(peak.value)} at ${clock(peak.time)}` : "");
  }
}

function showStatus(status) {
  set($("status"), status);
  $("status").className = status;
  document.title = status + " · simrun monitor";
  document.body.classList.toggle("stale", status === "reconnecting");
  set($("pause"), status === "paused" ? "Resume" : "Pause");
  for (const control of document.querySelectorAll("button, select")) control.disabled = status !== "running" && status !== "paused";
}

function showPace(pace) {
  const select = $("pace");
  if (![...select.options].some(option => +option.value === pace)) {
    const [size, unit] = [[86400, "days"], [3600, "hours"], [60, "minutes"]].find(([size]) => pace % size === 0) ?? [1, "seconds"];
    select.add(new Option(`${pace / size} ${unit} a second`, pace));
  }
  if (document.activeElement !== select) select.value = pace;
}

function showTables() {
  fill("reasons", state.reasons.map(r => [r.meaning, count(r.count)]));
  fill("failures", state.failures.map(f => [f.meaning, f.state, f.code ?? "", count(f.count)]));
  fill("links", state.links.map(l => [l.from + " → " + l.to, count(l.transfers), bytes(l.bytes)]));
  fill("events", [...state.events, ...state.waiting].reverse().map(e => [
    e.site ?? e.nodes, e.state, e.reason === "monitor" ? "this page" : "the trace", e.time ? clock(e.time) : "when the clock next moves",
  ]));
}

function show() {
  const { total } = state;
  document.body.classList.toggle("of-grid", state.grid);
  $("node-switches").hidden = !state.has_nodes;
  const texts = {
    clock: clock(state.time),
    policy: state.policy,
    "group-kind": state.grid ? "Site" : "Partition",
    use: Math.round(100 * total.used_cpus / Math.max(total.cpus, 1)) + "%",
    cpus: count(total.used_cpus) + " of " + count(total.cpus),
    running: count(total.running),
    pending: count(total.pending),
    completed: count(total.completed),
    failed: count(total.failures),
    transfers: count(state.transfers),
    bytes: bytes(state.bytes) + " moved",
    down: state.down || "none",
    drained: state.drained || "none",
  };
  for (const [id, text] of Object.entries(texts)) set($(id), text);
  showGroups();
  showCharts();
  showTables();
  showPace(state.pace);
  showStatus(state.status);
  showNotice();
}

$("pause").onclick = () => order({ paused: state.status !== "paused" });
$("pace").onchange = () => order({ pace: +$("pace").value });
for (const button of document.querySelectorAll("[data-state]")) {
  button.onclick = () => order({ nodes: $("nodes").value.trim() || " ", state: button.dataset.state });
}
addEventListener("hashchange", () => location.reload());
addEventListener("resize", () => state && showCharts());

follow({
  onState(news) {
    if (lostAt || isOver(news)) refusal = "";
    [state, lostAt] = [news, null];
    show();
  },
  onLoss() {
    lostAt ??= new Date().toLocaleTimeString("sv-SE");
    showStatus("reconnecting");
    set($("notice"), `simrun has not answered since ${lostAt}, so these numbers are old. It may have been killed.`);
  },
  onRefusal(reason) {
    showStatus("refused");
    set($("notice"), reason);
  },
});
