// The what-if panel. Its arithmetic mirrors assess/what_if.py and theory/rule.py; i is an action and j a class.
"use strict";

const data = JSON.parse(document.getElementById("aggregates").textContent);
const inputs = [...document.querySelectorAll("#what-if input")];
const TIE = 1e-12;
let loss, prior;

const sum = (values) => values.reduce((total, value) => total + value, 0);
const byAction = (value) => data.actions.map((_, i) => value(i));
const byClass = (value) => data.classes.map((_, j) => value(j));

// An amount that came from `rows` rows' losses, once that cell's mean loss has been changed.
function repriced(amount, rows, i, j) {
  const before = data.loss[i][j];
  return before === 0 ? amount + rows * loss[i][j] : amount * (loss[i][j] / before);
}

function ownOutcome() {
  const paid = (i, j) => (data.paid ? repriced(data.paid[j][i], data.rate[j][i], i, j) : data.rate[j][i] * loss[i][j]);
  return {
    risk: sum(byClass((j) => prior[j] * sum(byAction((i) => paid(i, j))))),
    shares: byAction((i) => sum(byClass((j) => prior[j] * data.rate[j][i]))),
  };
}

function bestOutcome() {
  const { cells } = data;
  const totals = cells.mass.map(sum);
  const outcome = { risk: 0, shares: byAction(() => 0) };
  cells.mass[0].forEach((_, n) => {
    const table = cells.losses ? byAction((i) => byClass((j) => repriced(cells.losses[i][j][n], 1, i, j))) : loss;
    const belief = byClass((j) => (cells.posterior[j][n] * prior[j]) / cells.prior[j]);
    const least = byClass((j) => Math.min(...table.map((row) => row[j])));
    const regrets = table.map((row) => sum(byClass((j) => (row[j] - least[j]) * belief[j])));
    const tied = Math.min(...regrets) * (1 + TIE);
    const action = regrets.findIndex((regret) => regret <= tied);
    const rows = byClass((j) => (prior[j] * cells.mass[j][n]) / totals[j]);
    outcome.shares[action] += sum(rows);
    outcome.risk += sum(byClass((j) => rows[j] * table[action][j]));
  });
  return outcome;
}

// The lower envelope of the actions' lines: each action, with the odds of the positive class at which it takes over.
function bands() {
  const lines = byAction((i) => ({ action: i, start: loss[i][1 - data.positive], end: loss[i][data.positive] }));
  lines.sort((a, b) => a.start - b.start || a.end - b.end || a.action - b.action);
  const envelope = [{ ...lines[0], odds: 0 }];
  const crossing = (line) => (line.start - envelope.at(-1).start) / (envelope.at(-1).end - line.end);
  for (const line of lines) {
    if (line.end >= envelope.at(-1).end) continue;
    while (envelope.length > 1 && crossing(line) <= envelope.at(-1).odds * (1 + TIE)) envelope.pop();
    envelope.push({ ...line, odds: crossing(line) });
  }
  return envelope;
}

function number(value) {
  const digits = Math.max(3, Math.floor(Math.log10(Math.abs(value) || 1)) + 1);
  return (value + 0).toLocaleString("en", { minimumSignificantDigits: value ? 3 : 1, maximumSignificantDigits: Math.min(digits, 21) });
}

function percent(share) {
  if (share < 1e-12 || share > 1 - 1e-12) return `${Math.round(Math.abs(share) * 100)}%`;
  if (share < 0.00995) return `${Number((100 * share).toPrecision(2))}%`;
  return `${(100 * share).toFixed(Math.max(1, -Math.floor(Math.log10(1 - share)) - 2))}%`;
}

function probability(odds) {
  const nines = Math.min(Math.floor(Math.log10(1 + odds)), 13);
  return Number((odds / (1 + odds)).toPrecision(Math.max(3, nines + 2)));
}

function showRule() {
  const envelope = bands();
  const oddsOf = (shares) => shares[data.positive] / shares[1 - data.positive];
  const rescale = oddsOf(data.policyPrior ?? data.cells?.prior ?? data.prior) / oddsOf(prior);
  const lines = envelope.map(({ action, odds }, band) => {
    const line = document.createElement("li");
    const name = data.actions[action];
    if (band === 0) {
      line.textContent = envelope.length > 1 ? `${name} otherwise` : `always ${name}`;
      return line;
    }
    line.dataset.value = odds / (1 + odds);
    line.textContent = `${band < envelope.length - 1 ? "else " : ""}${name} when P(${data.classes[data.positive]}) > ${probability(odds)}`;
    if (probability(odds * rescale) !== probability(odds)) {
      line.textContent += ` (${probability(odds * rescale)} on the policy's own probabilities)`;
    }
    return line;
  });
  document.getElementById("best-rule").replaceChildren(...lines.reverse());
}

function showOutcome(name, { risk, shares }) {
  const cells = [[`${name}-risk`, risk, number], ...shares.map((share, i) => [`${name}-share-${i}`, share, percent])];
  for (const [id, value, format] of cells) {
    const cell = document.getElementById(id);
    if (!cell) continue;
    cell.textContent = format(value);
    cell.dataset.value = value;
  }
}

const isLoss = (input) => "action" in input.dataset;

function showProblem(message) {
  Object.assign(document.getElementById("problem"), { textContent: message, hidden: !message });
  document.getElementById("results").hidden = Boolean(message);
}

// `edited` keeps what was typed into it; any other unfinished input goes back to its last good value.
function show(edited) {
  for (const input of inputs) {
    const { action: i, class: j } = input.dataset;
    const [now, before] = isLoss(input) ? [loss[i][j], data.loss[i][j]] : [100 * prior[j], 100 * data.prior[j]];
    if (input !== edited) input.value = Number(now.toPrecision(isLoss(input) && !data.paid ? 12 : 4));
    input.classList.toggle("changed", Math.abs(now - before) > 1e-9 * Math.abs(before));
  }
  showProblem("");
  showOutcome("own", ownOutcome());
  if (data.cells) showOutcome("best", bestOutcome());
  if (data.positive !== null) showRule();
}

function edit({ target: input }) {
  const value = input.valueAsNumber;
  const j = Number(input.dataset.class);
  if (isLoss(input)) {
    if (!(Math.abs(value) < 1e100)) return showProblem("Give a number for the loss.");
    loss[input.dataset.action][j] = value;
  } else {
    if (!(value > 0 && value < 100)) return showProblem("Give a share of rows above 0 and below 100.");
    const rest = sum(prior.filter((_, other) => other !== j));
    prior = prior.map((share, other) => (other === j ? value / 100 : (share * (1 - value / 100)) / rest));
  }
  show(input);
}

function pick() {
  for (const input of inputs) {
    input.dataset.class = document.getElementById("picked-class").selectedIndex;
    if (isLoss(input)) input.dataset.action = document.getElementById("picked-action").selectedIndex;
  }
  show();
}

function reset() {
  [loss, prior] = structuredClone([data.loss, data.prior]);
  if (data.grid) show();
  else pick();
}

for (const input of inputs) input.addEventListener("input", edit);
for (const select of document.querySelectorAll("#what-if select")) select.addEventListener("change", pick);
document.querySelector("#what-if button").addEventListener("click", reset);
reset();
