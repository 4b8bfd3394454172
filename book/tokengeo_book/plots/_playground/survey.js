// The same test at many points, a few at a time, so that the controls never wait for it.

const [SURVEYED, SLICE_MS] = [200, 8];

/** Test the shape's first rows, which are a random sample of it. Gives null once `wanted` turns false. */
async function survey(cloud, detector, wanted) {
  const points = [];
  while (points.length < SURVEYED) {
    await new Promise((resume) => setTimeout(resume));
    if (!wanted()) return null;
    for (const end = performance.now() + SLICE_MS; performance.now() < end && points.length < SURVEYED; ) {
      const { ids, radii } = nearest(cloud, points.length, HIGH);
      const meetsClump = ids.slice(1, 101).some((row) => row >= cloud.count);
      points.push({ row: points.length, strata: detector.detect(radii).strata, meetsClump, rejects: false });
    }
  }
  for (const family of detector.families(points)) {
    holm(family.map(({ p }) => p)).forEach((adjusted, at) => (points[family[at].point].rejects ||= adjusted < ALPHA));
  }
  return points;
}
