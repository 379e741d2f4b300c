// The what-if panel: its boxes, its figures and the ways to keep it.

const inputs = [...document.querySelectorAll("#what-if input")];
const bounds = [...document.querySelectorAll("#refits input")];
const element = (id) => document.getElementById(id);
const KEYS = /^(?:loss-(\d+)-(\d+)|share-(\d+))$/;
// What was typed, by key: {text, value, isOwn} or {text, problem}; and the input of another bound, if one is chosen.
// Every figure is worked out afresh from these alone.
const entries = new Map();
let bound;

const isLoss = (input) => "action" in input.dataset;
const keyOf = (input) => (isLoss(input) ? `loss-${input.dataset.action}-${input.dataset.class}` : `share-${input.dataset.class}`);
const typedShares = () => byClass((j) => entries.get(`share-${j}`)?.value);
const isChanged = (key) => entries.has(key) && !entries.get(key).isOwn;
const hasChanges = () => [...entries.keys()].some(isChanged);
const hasTypedShare = () => byClass((j) => isChanged(`share-${j}`)).includes(true);
const shownLoss = (value) => rounded(value, data.paid ? 5 : 12);
const shownShare = (share) => rounded(100 * share, 4);

function enter(key, text) {
  const [, i, j, label] = key.match(KEYS);
  const isShare = label !== undefined;
  let entry = isShare ? readPercentage(text) : readNumber(text);
  if (isShare && (entry.value <= 0 || entry.value >= 100)) entry = { problem: "Give a share above 0 and below 100." };
  if (entry.value < 0) entry.remark = "Below 0: a gain.";
  // A box shows a rounded value. Typing that again means the policy's own.
  entry.isOwn = entry.value === (isShare ? shownShare(data.prior[label]) : shownLoss(data.loss[i][j]));
  if (entry.isOwn && !isShare) entry.value = data.loss[i][j];
  entries.set(key, { text, ...entry });
}

// Typed shares stay as typed, and the others divide what is left. Gives the reason if they cannot.
function applyEntries() {
  loss = byAction((i) => byClass((j) => entries.get(`loss-${i}-${j}`)?.value ?? data.loss[i][j]));
  prior = data.prior;
  const [refused] = [...entries].find(([, entry]) => entry.problem) ?? [];
  if (refused) return `Correct ${nameOf(refused)} to see the figures.`;
  if (!hasTypedShare()) return "";
  const typed = typedShares();
  const total = sum(typed.map((share) => share ?? 0));
  const rest = sum(byClass((j) => (typed[j] === undefined ? data.prior[j] : 0)));
  if (rest ? total > 100 - 1e-9 : Math.abs(total - 100) > 1e-6) {
    return `The shares that you typed add up to ${rounded(total, 9)}%. ${rest ? "Leave some for the other classes." : "Make them add up to 100%."}`;
  }
  prior = byClass((j) => (typed[j] ?? (data.prior[j] * (100 - total)) / rest) / 100);
  return "";
}

function nameOf(key) {
  const [, i, j, label] = key.match(KEYS);
  return label ? `the share of ${data.classes[label]}` : `the loss of ${data.actions[i]} on ${data.classes[j]}`;
}

// As in `fit`, the probabilities move only for a prior that is given.
const ownPrior = () => data.policyPrior ?? data.cells?.prior ?? data.prior;
const believedPrior = () => (hasTypedShare() || data.priorGiven ? prior : ownPrior());

// Each cut is given on the policy's own probabilities, to compare with the rule at the top of the page.
function showRule() {
  const envelope = bands();
  const oddsOf = (shares) => shares[data.positive] / shares[1 - data.positive];
  const rescale = oddsOf(ownPrior()) / oddsOf(believedPrior());
  const lines = envelope.map(({ action, odds }, band) => {
    const line = document.createElement("li");
    const [name, cut] = [data.actions[action], odds * rescale];
    if (band === 0) {
      line.textContent = envelope.length > 1 ? `${name} otherwise` : `always ${name}`;
      return line;
    }
    line.dataset.value = cut / (1 + cut);
    const chance = `the chance of ${data.classWords[data.positive]} is over ${rounded(100 * probability(cut), 15)}%`;
    line.textContent = `${band < envelope.length - 1 ? "else " : ""}${name} when ${chance}`;
    return line;
  });
  element("best-rule").replaceChildren(...lines.reverse());
}

function showFigure(id, value, format) {
  const cell = element(id);
  if (!cell) return;
  cell.textContent = format(value);
  cell.dataset.value = value;
}

function showOutcome(name, { risk, shares }, isExact) {
  showFigure(`${name}-risk`, risk, isExact ? number : about);
  shares.forEach((share, i) => showFigure(`${name}-share-${i}`, share, isExact ? percent : aboutPercent));
}

const isOwnPrior = (shares) => shares.every((share, j) => Math.abs(share / ownPrior()[j] - 1) < 1e-6);

// Pooling rows moves the expected loss a little. This factor brings it back to the summary's, where that is known.
function poolingCorrection() {
  applyEntries();
  const isKnown = data.taken && data.promised > 0 && isOwnPrior(believedPrior()) && data.loss.flat().every((cell) => cell >= 0);
  const pooled = isKnown && bestOutcome(believedPrior()).ownExpected;
  return pooled > 0 ? data.promised / pooled : 1;
}

// The rule that the probabilities favour can measure worse than giving every row one action.
function showIfBeaten(bestRisk) {
  const risks = byAction((i) => sum(byClass((j) => prior[j] * loss[i][j])));
  const least = Math.min(...risks);
  element("beaten").hidden = bestRisk <= least + 1e-9 * Math.max(...risks.map(Math.abs));
  element("beaten-by").textContent = `"Always ${data.actions[risks.indexOf(least)]}" does better here: it ${loses(least, data.unit)} per row.`;
}

function voidedWords({ words, counted, given }) {
  const share = (table) => sum(byClass((j) => prior[j] * sum(byAction((i) => table[j][i] * data.rate[j][i]))));
  const rate = given && share(given) > 0 ? ` This policy would give ${percent(share(counted) / share(given))}.` : "";
  return `Other class shares void the promise that ${words}.${rate}`;
}

function showFigures() {
  const voided = hasTypedShare() ? data.promises.map(voidedWords).join(" ") : "";
  Object.assign(element("voided"), { textContent: voided, hidden: !voided });
  const own = ownOutcome();
  showOutcome("own", own, true);
  if (data.positive !== null) showRule();
  if (!data.cells) return;
  const isUnknown = data.poolsPriors && hasTypedShare();
  element("no-best").hidden = !isUnknown;
  if (isUnknown) return leaveOutBest();
  const best = bestOutcome(believedPrior());
  const isPolicy = data.isPlain && !hasChanges() && isOwnPrior(believedPrior());
  // Where the two rules are one, the policy's own figures are better than the histogram's.
  const shown = isPolicy || best.isOwn ? own : best;
  showOutcome("best", shown, isPolicy);
  showIfBeaten(shown.risk);
  if (!data.taken) return;
  const [ownExpected, bestExpected] = [best.ownExpected, isPolicy ? best.ownExpected : best.expected].map((one) => one * correction);
  showFigure("own-expected", ownExpected, about);
  showFigure("best-expected", bestExpected, about);
  const saving = ownExpected - bestExpected;
  const amount = withUnit(saving, data.unit, (value) => significant(value, 2));
  let verdict = `${data.isPlain ? "The" : "Without the promises, the"} best rule for these values is expected to save about ${amount} per row.`;
  if (saving <= 0.005 * Math.abs(ownExpected)) verdict = "This policy is about as good as the best rule for these values.";
  if (!data.isPlain && !hasChanges()) verdict = "The best rule here keeps none of the promises. Change a value to compare the two.";
  element("verdict").textContent = isPolicy ? "This policy is the best rule for these values." : verdict;
}

function leaveOutBest() {
  for (const id of ["own-expected", "best-expected", "best-risk", ...byAction((i) => `best-share-${i}`)]) showFigure(id, NaN, () => "–");
  element("beaten").hidden = true;
  if (data.taken) element("verdict").textContent = "";
}

const csvField = (text) => `"${String(text).replaceAll('"', '""')}"`;
const shellWord = (word) => (/^[\w=.:,/@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

// A formula is scaled to the mean that was typed, as in `repriced`.
function lossCell(i, j) {
  const [cell, before, typed] = [data.table[i][j], data.loss[i][j], entries.get(`loss-${i}-${j}`)?.value];
  if (!isChanged(`loss-${i}-${j}`)) return cell;
  if (typeof cell === "number") return typed;
  return before === 0 ? `(${cell}) + ${typed}` : `${rounded(typed / before, 6)} * (${cell})`;
}

function showWaysToKeep() {
  const rows = [["action", ...data.classes], ...byAction((i) => [data.actions[i], ...byClass((j) => lossCell(i, j))])];
  const file = rows.map((row) => `${row.map(csvField).join(",")}\n`).join("");
  element("download").href = `data:text/csv;charset=utf-8,${encodeURIComponent(file)}`;
  const statesPrior = hasTypedShare() || data.priorGiven;
  const shares = statesPrior ? byClass((j) => ["--prior", `${data.classes[j]}=${rounded(prior[j], 12)}`]).flat() : [];
  element("command").textContent = [...(bound ? JSON.parse(bound.dataset.command) : data.command), ...shares].map(shellWord).join(" ");
}

// The other bounds' figures hold only at the policy's own values, and only one bound was moved at a time.
function showBounds() {
  for (const input of bounds) input.checked = input.name === bound?.name ? input === bound : input.defaultChecked;
  element("other-bound").hidden = !bound;
  if (!bounds.length) return;
  element("refits").classList.toggle("stale", hasChanges());
  element("refits-stale").hidden = !hasChanges();
}

function show() {
  showBounds();
  element("marked").hidden = !hasChanges();
  element("copied").textContent = "";
  const problem = applyEntries();
  for (const input of inputs) {
    const { action: i, class: j } = input.dataset;
    const entry = entries.get(keyOf(input));
    const standing = isLoss(input) ? shownLoss(loss[i][j]) : shownShare(prior[j]);
    const text = entry?.text ?? (problem && !isLoss(input) && byClass((other) => entries.has(`share-${other}`)).includes(true) ? "" : boxText(standing));
    if (input.value !== text) input.value = text;
    input.classList.toggle("changed", isChanged(keyOf(input)));
    annotate(input, entry ?? {});
  }
  Object.assign(element("problem"), { textContent: problem, hidden: !problem });
  element("results").hidden = element("keep").hidden = Boolean(problem);
  if (problem) return;
  showFigures();
  showWaysToKeep();
}

function keep() {
  const accepted = [...entries].filter(([key, entry]) => !entry.problem && (isChanged(key) || (hasTypedShare() && key.startsWith("share"))));
  keepInAddress([...accepted.map(([key, entry]) => [key, entry.value]), ...(bound ? [[bound.name, bound.value]] : [])]);
}

function restore() {
  entries.clear();
  for (const [key, value] of address()) {
    const [isOurs, i = 0, j = 0, label = 0] = key.match(KEYS) ?? [];
    if (isOurs && data.loss[i]?.[j] !== undefined && label in data.classes) enter(key, boxText(value));
  }
  bound = bounds.find((input) => !input.defaultChecked && address().get(input.name) === input.value);
  pick();
}

function chooseBound({ target: input }) {
  bound = input.defaultChecked ? undefined : input;
  show();
  keep();
}

function edit({ target: input }) {
  // Of two shares, one settles the other.
  if (!isLoss(input) && data.classes.length === 2) entries.delete(`share-${1 - input.dataset.class}`);
  enter(keyOf(input), input.value);
  show();
  keep();
}

function pick() {
  for (const input of data.grid ? [] : inputs) {
    input.dataset.class = element("picked-class").selectedIndex;
    if (isLoss(input)) input.dataset.action = element("picked-action").selectedIndex;
  }
  show();
}

function reset() {
  bound = undefined;
  entries.clear();
  show();
  keep();
}

// Where the browser keeps the clipboard to itself, the command is left selected.
function copyCommand() {
  getSelection().selectAllChildren(element("command"));
  element("copied").textContent = document.execCommand("copy") ? "Copied." : "It is selected: copy it with your keyboard.";
}

const correction = poolingCorrection();
for (const input of inputs) input.addEventListener("input", edit);
for (const select of document.querySelectorAll("#what-if select")) select.addEventListener("change", pick);
for (const input of bounds) input.addEventListener("change", chooseBound);
element("reset").addEventListener("click", reset);
element("copy").addEventListener("click", copyCommand);
followAddress(restore, keep);
// Someone who is sent a what-if must not take the top of the page for it.
if (hasChanges() || bound) element(hasChanges() ? "what-if" : "refits").scrollIntoView();
