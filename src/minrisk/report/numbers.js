// Reading what is typed, and writing figures as summary/text/phrases.py does.

const DECIMAL_MARK = (1.5).toLocaleString().includes(",") ? "," : ".";
const LARGEST = 1e100;

// The page's own figures part thousands with a comma, and so do many languages with a point.
const isAmbiguous = (text) => /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/.test(text) && (text.includes(",") || DECIMAL_MARK === ",");

// Either decimal mark will do, except where it could separate thousands.
function readNumber(typed) {
  const text = typed.trim().replace("−", "-");
  if (!text) return { problem: "Give a number." };
  if (!/^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(text)) {
    return { problem: `Give a plain number, such as 10000 or 1${DECIMAL_MARK}5.` };
  }
  if (isAmbiguous(text)) {
    return { problem: `Do you mean ${text.replace(/[.,]/, "")} or ${boxText(Number(text.replace(",", ".")))}? Write one of those.` };
  }
  const value = Number(text.replace(",", "."));
  return Math.abs(value) < LARGEST ? { value } : { problem: "Give a number below 1e100." };
}

const readPercentage = (typed) => readNumber(typed.replace(/%\s*$/, ""));
const rounded = (value, digits) => Number(value.toPrecision(digits));

function boxText(value) {
  const text = String(value).replace(".", DECIMAL_MARK);
  return isAmbiguous(text) ? `${text}0` : text;
}

function significant(value, digits) {
  if (value === 0) return "0";
  if (Math.abs(value) < 1e-5 || Math.abs(value) >= 1e15) return value.toExponential(digits - 1).replace("e+", "e");
  return value.toLocaleString("en", { minimumSignificantDigits: digits, maximumSignificantDigits: digits });
}

const number = (value) => significant(value, Math.abs(value) >= 1e3 && Math.abs(value) < 1e15 ? Math.floor(Math.log10(Math.abs(value))) + 1 : 3);

// Money never has one decimal.
const inCents = (text) => text.replace(/\.0$/, "").replace(/\.\d$/, "$&0");

// A currency sign goes before the number, and any other unit after it.
function withUnit(value, unit, written) {
  if (/^\p{Sc}$/u.test(unit)) return `${value < 0 ? "-" : ""}${unit}${inCents(written(Math.abs(value)))}`;
  return unit ? `${written(value)} ${unit}` : written(value);
}

const loses = (value, unit) => `${value < 0 ? "gains" : "loses"} ${withUnit(Math.abs(value), unit, number)}`;

// For what comes from the histogram, whose third digit would mean nothing.
const about = (value) => `about ${significant(value, 2)}`;
const aboutPercent = (share) => (share > 1e-12 && share < 0.01 ? "under 1%" : `about ${Math.round(100 * Math.abs(share))}%`);

function percent(share) {
  if (share < 1e-12 || share > 1 - 1e-12) return `${Math.round(Math.abs(share) * 100)}%`;
  if (share < 0.00995) return `${Number((100 * share).toPrecision(2))}%`;
  return `${(100 * share).toFixed(Math.max(1, -Math.floor(Math.log10(1 - share)) - 2))}%`;
}

function probability(odds) {
  const nines = Math.min(Math.floor(Math.log10(1 + odds)), 13);
  return Number((odds / (1 + odds)).toPrecision(Math.max(3, nines + 2)));
}

// A message at a box. A refused entry is marked as such; a remark is only shown.
function annotate(input, { problem, remark }) {
  input.setAttribute("aria-invalid", Boolean(problem));
  document.getElementById(input.getAttribute("aria-describedby")).textContent = problem ?? remark ?? "";
}

// The address holds the what-if, so that it survives Back and can be sent to someone.
const address = () => new URLSearchParams(location.hash.slice(1));

function keepInAddress(pairs) {
  const hash = String(new URLSearchParams(pairs));
  // A frame with no address of its own, as in a notebook, cannot keep one.
  if (location.protocol !== "about:" && (hash || location.hash.includes("="))) history.replaceState(null, "", `#${hash || "what-if"}`);
}

// `restore` reads the address, and `keep` writes it. A link to a section leaves the what-if in force.
function followAddress(restore, keep) {
  addEventListener("pageshow", restore);
  addEventListener("hashchange", ({ newURL }) => (new URL(newURL).hash.includes("=") ? restore() : keep()));
  restore();
}
