// The little statistics that the detectors need.

const range = (start, stop, step = 1) =>
  Array.from({ length: Math.max(0, Math.ceil((stop - start) / step)) }, (_, at) => start + at * step);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const mean = (values) => sum(values) / values.length;
const leastBy = (items, score) => items.reduce((best, item) => (score(item) < score(best) ? item : best));

function median(values) {
  const sorted = Float64Array.from(values).sort();
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Stirling's series, after Γ(x + 1) = x Γ(x) has moved x to where the series is accurate. */
function logGamma(x) {
  if (x < 15) return logGamma(x + 1) - Math.log(x);
  const series = 1 / (12 * x) - 1 / (360 * x ** 3) + 1 / (1260 * x ** 5) - 1 / (1680 * x ** 7);
  return (x - 0.5) * Math.log(x) - x + Math.log(2 * Math.PI) / 2 + series;
}

/** The chance that a Beta(a, b) variable is under x, by its hypergeometric series, whose terms are all positive. */
function betaCdf(x, a, b) {
  if (x > (a + 1) / (a + b + 2)) return 1 - betaCdf(1 - x, b, a); // the series is quick only on the near side
  let total = 0;
  for (let term = 1, n = 0; term > 1e-16 * total; n++) {
    total += term;
    term *= (x * (a + b + n)) / (a + 1 + n);
  }
  const logBeta = logGamma(a) + logGamma(b) - logGamma(a + b);
  return (total / a) * Math.exp(a * Math.log(x) + b * Math.log1p(-x) - logBeta);
}

/** The two-sided p of Welch's t-test that two samples have one mean. */
function welch(one, other) {
  const [first, second] = [one, other].map((values) => {
    const [centre, size] = [mean(values), values.length];
    return { centre, size, squaredError: sum(values.map((value) => (value - centre) ** 2)) / (size * (size - 1)) };
  });
  const total = first.squaredError + second.squaredError;
  const squaredT = (first.centre - second.centre) ** 2 / total;
  const freedom = total ** 2 / sum([first, second].map((side) => side.squaredError ** 2 / (side.size - 1)));
  return betaCdf(freedom / (freedom + squaredT), freedom / 2, 0.5);
}

function leastSquaresSlope(x, y) {
  const centre = mean(x);
  return sum(x.map((value, at) => (value - centre) * y[at])) / sum(x.map((value) => (value - centre) ** 2));
}

/** Holm's adjusted p-values, in the order given. */
function holm(p) {
  const adjusted = [];
  let largest = 0;
  range(0, p.length)
    .sort((one, other) => p[one] - p[other])
    .forEach((at, place) => (adjusted[at] = largest = Math.min(1, Math.max(largest, p[at] * (p.length - place)))));
  return adjusted;
}
