// Unpack the data, and join the search box, the map and the explanation.

async function explore(root) {
  const MOST_CANDIDATES = 16;
  root.dataset.begun = "true";
  const part = (selector) => root.querySelector(selector);
  const packed = atob(part("script").textContent);
  const bytes = new Uint8Array(packed.length).map((_, at) => packed.charCodeAt(at));
  const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  let id = 0;
  data.ids = data.ids.map((step) => (id += step));
  data.isHub = new Set(data.hubs);

  const [search, canvas, candidates, answer] = ["input", "canvas", ".candidates", ".answer"].map(part);
  const [find, map] = [searcher(data), tokenMap(canvas, data)];
  const count = (number) => number.toLocaleString("en");

  function show(point, ringed = []) {
    answer.replaceChildren(...(point === null ? [] : explanation(data, point)));
    map.mark(point, ringed);
  }

  function forgetSearch() {
    search.value = "";
    candidates.replaceChildren();
  }

  search.oninput = () => {
    const { exact, close } = find(search.value);
    const others = exact.length > 1 ? exact.concat(close) : close;
    const listed = others.slice(0, MOST_CANDIDATES);
    const lead = [
      close.length ? "No token is exactly that. Do you mean: " : "No token matches. A word may be several tokens.",
      close.length ? "Explained below the map. Also close: " : "Explained below the map.",
      `${count(exact.length)} points have that name: `,
    ][Math.min(exact.length, 2)];
    const more = others.length > listed.length ? ` and ${count(others.length - listed.length)} more` : "";
    const looksAlike = (point) => [...exact, ...listed].some((other) => other !== point && data.names[other] === data.names[point]);
    const buttons = listed.map((point) => tokenButton(data, point, looksAlike(point)));
    candidates.replaceChildren(...(search.value ? [lead, ...buttons, more] : []));
    show(exact.length === 1 ? exact[0] : null, exact.length === 1 ? [] : listed);
  };

  root.onclick = ({ target }) => {
    if (target.dataset.zoom) map.zoom(Number(target.dataset.zoom));
    if (!target.dataset.point) return;
    if (!candidates.contains(target) || find(search.value).exact.length === 1) forgetSearch();
    show(Number(target.dataset.point));
    answer.tabIndex = -1;
    answer.focus({ preventScroll: true });
    answer.scrollIntoView({ block: "nearest" });
  };

  // A mouse drags the map. A finger scrolls the page, so on a phone the map follows the chosen token instead.
  let dragged = 0;
  canvas.onpointerdown = () => (dragged = 0);
  canvas.onpointermove = (event) => {
    if (event.pointerType !== "mouse") return;
    if (event.buttons && map.isZoomed()) {
      dragged += Math.hypot(event.movementX, event.movementY);
      return map.pan(event.movementX, event.movementY);
    }
    const point = map.at(event);
    if (point === null) return;
    const verdict = ["", ", rejects the manifold hypothesis", ", rejects both hypotheses"][data.rejects[point]];
    part(".hovered").replaceChildren(element("bdi", "", data.names[point]), ` (id ${data.ids[point]})${verdict}`);
  };
  canvas.onclick = (event) => {
    const point = dragged < 4 ? map.at(event) : null;
    if (point === null) return;
    forgetSearch();
    show(point);
  };
  canvas.ondblclick = () => map.zoom(2);

  const rejected = data.families.flat().length;
  part("select").onchange = () => {
    const [low, high] = map.colourBy(Number(part("select").value));
    const ramp = low ? [`${count(low)} `, element("span", ""), ` ${count(high)}; grey has none. `] : [];
    const absent = map.count < data.ids.length ? ` The map has ${count(map.count)} of the ${count(data.ids.length)} tokens; the search has all.` : "";
    part(".key").replaceChildren(...ramp, `${rejected ? "Red marks a token that rejects." : ""}${absent}`);
  };
  part("select").onchange();
  part("summary").textContent = rejected ? `The ${count(rejected)} rejected, by family` : "No token rejects";
  part(".families").append(...familyList(data));
  root.pixelOf = (id) => map.pixel(data.ids.indexOf(id));
  search.oninput(); // for what was typed while the data was unpacked
  root.dataset.ready = "true";
}
