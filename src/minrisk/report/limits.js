// Trying another bound for a limit, by reading between the points of its curve.

function riskAt({ bound, risk }, wanted) {
  const above = bound.findIndex((one) => one >= wanted - 1e-12);
  if (above > 0) {
    const part = (wanted - bound[above - 1]) / (bound[above] - bound[above - 1]);
    return risk[above - 1] + part * (risk[above] - risk[above - 1]);
  }
  // Past its loose end a limit no longer binds. Past its tight end nothing was worked out.
  const end = risk.at(above === 0 ? 0 : -1);
  const isEnd = above === 0 && wanted >= bound[0] - 1e-12;
  return isEnd || end < risk.at(above === 0 ? -1 : 0) ? end : undefined;
}

document.querySelectorAll("#limits input").forEach((input, position) => {
  const [curve, key] = [JSON.parse(input.dataset.curve), `bound-${position}`];
  const [output, stated] = [input.closest("div").querySelector("output"), rounded(100 * curve.stated, 6)];
  let accepted;

  function showBound() {
    let { value, problem } = readPercentage(input.value);
    if (value < 0 || value > 100) problem = "Give a bound from 0 to 100.";
    const risk = problem ? undefined : riskAt(curve, value / 100);
    if (!problem && risk === undefined) problem = "That is tighter than the curve reaches. Fit again with this bound.";
    annotate(input, { problem });
    accepted = problem || value === stated ? undefined : value;
    output.dataset.value = risk ?? "";
    const present = accepted === undefined ? "" : `, against ${withUnit(riskAt(curve, curve.stated), input.dataset.unit, number)} at ${stated}%`;
    output.textContent = problem ? "" : `Expected loss per row: about ${withUnit(risk, input.dataset.unit, number)}${present}.`;
  }

  const keepBound = () => keepInAddress(new RegExp(`^${key}$`), accepted === undefined ? [] : [[key, accepted]]);
  input.addEventListener("input", () => {
    showBound();
    keepBound();
  });
  followAddress(() => {
    input.value = boxText(address().get(key) ?? stated);
    showBound();
  }, keepBound);
});
