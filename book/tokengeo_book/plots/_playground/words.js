// What the panels show, in sentences.

/** Three significant digits, or two for a number that needs an exponent. */
function short(value) {
  const plain = value === 0 || (value >= 0.00999 && value < 9999);
  return plain ? String(Number(value.toPrecision(3))) : value.toExponential(1).replace(".0", "").replace("+", "");
}

const meanWithin = ({ values }, [from, to]) => mean(values.slice(from - LOW, to - LOW));

function aboutBall({ cloud, near, rank, pair, found, detector }) {
  const clumped = near.ids.slice(1, rank + 1).filter((row) => row >= cloud.count).length;
  const ofClump = cloud.rows > cloud.count ? `, ${clumped} of them from the clump` : "";
  const [inner, outer] = [pair.inner, pair.outer].map((ranks) => short(meanWithin(found, ranks)));
  return (
    `Its radius is ${short(near.radii[rank])}, and it holds ${rank} neighbours${ofClump}. The windows of ` +
    `${pair.width} at rank ${pair.rank} have mean ${detector.compares}s of ${inner} and ${outer}: p = ${short(pair.p)}.`
  );
}

function aboutPoint({ found: { strata } }) {
  const stretches = strata.map(({ dimension, stop, p }) => {
    return short(dimension) + (p < 1 ? ` up to a boundary at rank ${stop} (raw p = ${short(p)})` : "");
  });
  return `${strata[0].p < 1 ? "The" : "No boundary is found, and the"} slope is ${stretches.join(", then ")}.`;
}

function aboutSurvey({ cloud, surveyed }) {
  const count = (holds) => surveyed.filter(holds).length;
  const counted = (holds, one, many) => `${count(holds)} ${count(holds) === 1 ? one : many}`;
  const hubs = ` For ${count(({ meetsClump }) => meetsClump)} of them, the 100 nearest neighbours take in some of the clump.`;
  return (
    `Of ${surveyed.length} random points, ${counted(({ strata }) => strata[0].p < 1, "has", "have")} a boundary, and ` +
    `${counted(({ rejects }) => rejects, "rejects", "reject")} after Holm's correction over these points. Their median first slope ` +
    `is ${short(median(surveyed.map(({ strata }) => strata[0].dimension)))}.${cloud.rows > cloud.count ? hubs : ""}`
  );
}
