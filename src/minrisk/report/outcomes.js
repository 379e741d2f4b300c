// The what-if panel's arithmetic. It mirrors assess/what_if.py and theory/rule.py; i is an action and j a class.

const data = JSON.parse(document.getElementById("aggregates").textContent);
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

// The best rule for probabilities under the prior `believed`, on the histogram. `risk` goes by the rows' true classes.
// `expected`, and the policy's `ownExpected`, go by the probabilities, so luck cannot favour either rule.
function bestOutcome(believed) {
  const { cells } = data;
  const totals = cells.mass.map(sum);
  const outcome = { risk: 0, expected: 0, ownExpected: 0, shares: byAction(() => 0), isOwn: Boolean(data.taken) };
  cells.mass[0].forEach((_, n) => {
    const table = cells.losses ? byAction((i) => byClass((j) => repriced(cells.losses[i][j][n], 1, i, j))) : loss;
    const belief = byClass((j) => (cells.posterior[j][n] * believed[j]) / cells.prior[j]);
    const least = byClass((j) => Math.min(...table.map((row) => row[j])));
    const regrets = table.map((row) => sum(byClass((j) => (row[j] - least[j]) * belief[j])));
    const tied = Math.min(...regrets) * (1 + TIE);
    const action = regrets.findIndex((regret) => regret <= tied);
    const rows = byClass((j) => (prior[j] * cells.mass[j][n]) / totals[j]);
    const expected = (i) => (sum(rows) * sum(byClass((j) => table[i][j] * belief[j]))) / sum(belief);
    outcome.shares[action] += sum(rows);
    outcome.risk += sum(byClass((j) => rows[j] * table[action][j]));
    outcome.expected += expected(action);
    for (const { share, actions } of data.taken ?? []) {
      outcome.ownExpected += share * expected(actions[n]);
      outcome.isOwn &&= actions[n] === action;
    }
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
