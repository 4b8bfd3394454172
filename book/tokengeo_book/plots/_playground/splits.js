// Where the calibrated detector puts its boundaries, as in the package's splits.py.
// `total(from, to)` is the sum of the spacings at the ranks [from, to). They run from `low` up to `end`.

/** The rank that gains most likelihood, given the `other` cut, among those where the rate moves as it should. */
function bestCut(total, low, end, other, rise) {
  const rate = (from, to) => (to - from) / total(from, to);
  const logLikelihood = (from, to) => (to - from) * Math.log(rate(from, to));
  const gain = (cut) => {
    if (cut === other) return -Infinity;
    const [from, to] = cut < other ? [low, other] : [other, end];
    const gained = logLikelihood(from, cut) + logLikelihood(cut, to) - logLikelihood(from, to);
    const rises = rate(cut, to) > rate(from, cut);
    return rises === rise ? gained : Math.min(gained, -1);
  };
  return leastBy(range(low + 1, end), (cut) => -gain(cut));
}

/** Give a rank to each of at most two changes, a rise and a fall. The result is in order of rank. */
function likeliestCuts(total, low, end, changes) {
  const cuts = changes.map(({ p, rise }) => ({ p, rise, rank: end })).sort((one, other) => one.p - other.p);
  const [stronger, weaker] = cuts;
  for (const [cut, other] of [[stronger, weaker], [weaker, stronger], [stronger, weaker]]) {
    if (cut) cut.rank = bestCut(total, low, end, other?.rank ?? end, cut.rise);
  }
  cuts.sort((one, other) => one.rank - other.rank);
  // One spacing that is most of the run before a rise is a void, and the cuts close in on it.
  const rise = cuts.find((cut) => cut.rise);
  const fall = cuts[1] === rise ? cuts[0] : undefined;
  if (!rise) return cuts;
  const start = fall?.rank ?? low;
  const widest = leastBy(range(start, rise.rank), (rank) => -total(rank, rank + 1));
  if (2 * total(widest, widest + 1) > total(start, rise.rank)) {
    rise.rank = widest + 1;
    if (fall) fall.rank = widest;
  }
  return cuts;
}
