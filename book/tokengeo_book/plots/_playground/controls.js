// From the reader's hands to the view. At most one view is worked out and drawn for each frame.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const GROWTH = { "+": 1, "=": 1, "-": -1 };

/** A slider with stops takes its value from that list. */
function valueOf(input) {
  return Number(input.dataset.stops?.split(" ")[input.value] ?? input.value);
}

function start(form) {
  const field = (name) => form.elements.namedItem(name);
  const says = (name, words) => {
    const place = form.querySelector(`[data-says="${name}"]`);
    if (place.textContent !== words) place.textContent = words; // or a screen reader would repeat it
  };
  const picture = form.querySelector('[data-panel="shape"]');
  const sample = sampler();
  // The view is public, so that it can be checked against the package.
  const view = (form.view = { seed: 0, place: SHAPES[field("shape").value].look });
  let [cloudKey, surveyKey, frame] = ["", "", 0];

  function workOut() {
    const [count, noise, hidden, clump] = ["count", "noise", "hidden", "clump"].map((name) => valueOf(field(name)));
    const settings = { shape: field("shape").value, count, noise, hidden, clump, seed: view.seed };
    const key = JSON.stringify(settings);
    if (key !== cloudKey) [cloudKey, view.cloud] = [key, sample(settings)];
    view.detector = DETECTORS[field("method").value];
    view.rank = valueOf(field("rank"));
    view.near = nearest(view.cloud, rowNear(view.cloud, view.place), HIGH);
    view.found = view.detector.detect(view.near.radii);
    // The pair of windows nearest to the ball's edge. As p is at most 1, it only breaks ties.
    view.pair = leastBy(view.found.comparisons, ({ rank, p }) => 2 * Math.abs(rank - view.rank) + p);
    if (key + field("method").value !== surveyKey) resurvey(key + field("method").value);
  }

  async function resurvey(key) {
    [surveyKey, view.surveyed] = [key, null];
    const surveyed = await survey(view.cloud, view.detector, () => surveyKey === key);
    if (!surveyed) return;
    view.surveyed = surveyed;
    refresh();
  }

  function show() {
    for (const canvas of form.querySelectorAll("canvas")) PANELS[canvas.dataset.panel](canvas, view);
    for (const slider of form.querySelectorAll("input")) {
      const value = valueOf(slider).toLocaleString("en-GB");
      says(slider.name, slider.name === "rank" ? `rank ${value}` : value);
      slider.setAttribute("aria-valuetext", value);
    }
    says("values", `${view.detector.compares.replace("s", "S")} against rank`);
    says("ball", aboutBall(view));
    says("point", aboutPoint(view));
    if (view.surveyed) says("survey", aboutSurvey(view));
    form.setAttribute("aria-busy", !view.surveyed);
  }

  function refresh() {
    form.setAttribute("aria-busy", true);
    frame ||= requestAnimationFrame(() => {
      frame = 0;
      workOut();
      show();
    });
  }

  function moveTo(place) {
    view.place = place.map((value) => Math.max(-1, Math.min(1, value)));
    refresh();
  }

  picture.addEventListener("pointerdown", (event) => {
    picture.setPointerCapture(event.pointerId);
    moveTo(placeUnder(picture, event));
  });
  picture.addEventListener("pointermove", (event) => {
    if (picture.hasPointerCapture(event.pointerId)) moveTo(placeUnder(picture, event));
  });
  picture.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.key in ARROWS || event.key in GROWTH)) return;
    // Otherwise the book would turn the page, and a notebook would move to another cell.
    event.preventDefault();
    event.stopPropagation();
    const step = event.shiftKey ? 0.01 : 0.05;
    field("rank").valueAsNumber += 5 * (GROWTH[event.key] ?? 0);
    moveTo(view.place.map((value, axis) => value + step * (ARROWS[event.key]?.[axis] ?? 0)));
  });

  const lookAtShape = () => moveTo(SHAPES[field("shape").value].look);
  form.addEventListener("input", refresh);
  field("shape").addEventListener("input", lookAtShape);
  field("least").addEventListener("click", () => {
    field("rank").value = leastBy(view.found.comparisons, ({ p }) => p).rank;
    refresh();
  });
  field("resample").addEventListener("click", () => {
    view.seed += 1;
    refresh();
  });
  field("restart").addEventListener("click", () => {
    form.reset();
    view.seed = 0;
    lookAtShape();
  });

  // The book and Jupyter Lab each change their colours through an attribute, on one of these two elements.
  const recolour = new MutationObserver(refresh);
  for (const element of [document.documentElement, document.body]) recolour.observe(element, { attributes: true });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh);
  new ResizeObserver(refresh).observe(picture);
  form.dataset.ready = "true";
  refresh();
}
