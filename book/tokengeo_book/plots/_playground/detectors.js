// The package's two detectors (cfar.py and calibrated.py) at their default settings, for one curve.
// The samples here are random and have no tied radii, so the package's rules for ties are left out.
//
// A detector takes the radii by rank, and gives
//   values       what it compares, from rank LOW on
//   comparisons  each pair of windows: its rank, its width, the ranks [from, to) of each window, and its p
//   strata       each one's first rank, its dimension, and the p of the boundary that ends it, or 1

const [LOW, HIGH, ALPHA, WINDOW, MOST_STRATA, SMALLEST_WINDOW] = [10, 200, 1e-3, 10, 3, 8];

/** Centred differences of log rank over those of log radius, from rank `first`; one-sided at the two ends. */
function slopesFrom(radii, first) {
  return range(first, HIGH).map((rank) => {
    const [below, above] = [Math.max(rank - 1, first), Math.min(rank + 1, HIGH - 1)];
    return Math.log(above / below) / Math.log(radii[above] / radii[below]);
  });
}

function paperDetector(radii) {
  const [strata, byRank] = [[], new Map()];
  for (let first = LOW; first < HIGH && strata.length < MOST_STRATA; ) {
    const slopes = slopesFrom(radii, first);
    const within = ([from, to]) => slopes.slice(from - first, to - first);
    const search = range(first + 2 * WINDOW, HIGH - 2 * WINDOW).map((rank) => {
      const [inner, outer] = [[rank - 2 * WINDOW, rank - WINDOW], [rank + WINDOW, rank + 2 * WINDOW]];
      return { rank, width: WINDOW, inner, outer, p: welch(within(inner), within(outer)) };
    });
    search.forEach((comparison) => byRank.set(comparison.rank, comparison));
    const boundary = search.find(({ p }) => p < ALPHA / MOST_STRATA) ?? { rank: HIGH, p: 1 };
    const ranks = range(first, boundary.rank);
    const dimension = leastSquaresSlope(ranks.map((rank) => Math.log(radii[rank])), ranks.map(Math.log));
    strata.push({ first, stop: boundary.rank, dimension, p: boundary.p });
    first = boundary.rank;
  }
  return { values: slopesFrom(radii, LOW), comparisons: [...byRank.values()], strata };
}

/** Every width at every position, with Bonferroni's correction for their number. */
function compareSpacings(total) {
  const pairs = [];
  for (let width = SMALLEST_WINDOW; 2 * width <= HIGH - 1 - LOW; width *= 2) {
    for (const rank of range(LOW + width, HIGH - width, width / 4)) {
      pairs.push({ rank, width, inner: [rank - width, rank], outer: [rank, rank + width] });
    }
  }
  return pairs.map((pair) => {
    const [inner, outer] = [total(...pair.inner), total(...pair.outer)];
    const p = 2 * pairs.length * betaCdf(Math.min(inner, outer) / (inner + outer), pair.width, pair.width);
    return { ...pair, p: Math.min(p, 1), rise: outer < inner };
  });
}

function calibratedDetector(radii) {
  const spacings = range(LOW, HIGH - 1).map((rank) => rank * Math.log(radii[rank + 1] / radii[rank]));
  const running = [0];
  spacings.forEach((spacing) => running.push(running.at(-1) + spacing));
  const total = (from, to) => running[to - LOW] - running[from - LOW];
  const comparisons = compareSpacings(total);

  const changes = [true, false]
    .map((rise) => comparisons.filter((pair) => pair.rise === rise && pair.p < ALPHA))
    .filter((alarms) => alarms.length)
    .map((alarms) => leastBy(alarms, ({ p }) => p));
  // A rise and a fall whose windows meet at one rank are a single change, and the stronger stands for it.
  const twins = changes.length === 2 && changes[0].rank === changes[1].rank;
  const cuts = likeliestCuts(total, LOW, HIGH - 1, twins ? [leastBy(changes, ({ p }) => p)] : changes);

  const strata = [...cuts, { rank: HIGH - 1, p: 1 }].map(({ rank: stop, p, rise }, at) => {
    const first = cuts[at - 1]?.rank ?? LOW;
    return { first, stop, dimension: (stop - first) / total(first, stop), p, rise };
  });
  return { values: spacings, comparisons, strata };
}

// `families` sorts many points' strata into the families over which Holm's correction is made.
const DETECTORS = {
  paper: {
    detect: paperDetector,
    threshold: ALPHA / MOST_STRATA,
    compares: "slope",
    families: (points) => [points.flatMap(({ strata }, point) => strata.map(({ p }) => ({ point, p })))],
  },
  calibrated: {
    detect: calibratedDetector,
    threshold: ALPHA,
    compares: "spacing",
    families: (points) =>
      [true, false].map((rise) =>
        points.map(({ strata }, point) => ({ point, p: strata.find((stratum) => stratum.rise === rise)?.p ?? 1 })),
      ),
  },
};
