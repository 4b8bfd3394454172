// Unpack the data, and join the search box, the map and the explanation.

async function explore(root) {
  const MOST_CANDIDATES = 8;
  const DOUBLE_CLICK = 500; // milliseconds, for which the page must stay where it is
  root.dataset.begun = "true";
  const part = (selector) => root.querySelector(selector);
  const packed = atob(part("script").textContent);
  const bytes = new Uint8Array(packed.length).map((_, at) => packed.charCodeAt(at));
  const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  let id = 0;
  data.ids = data.ids.map((step) => (id += step));
  data.isHub = new Set(data.hubs);

  const [search, canvas, candidates, answer, hovered] = ["input", "canvas", ".candidates", ".answer", ".hovered"].map(part);
  const [find, map] = [searcher(data), tokenMap(canvas, data)];
  const count = (number) => number.toLocaleString("en");

  let trail = []; // the cards that led to the one that is shown, and then that one

  // The card stands under whatever asked for it.
  function show(point, under, ringed = [], cameFrom = []) {
    trail = [...cameFrom, point];
    answer.replaceChildren(...(point === null ? [] : explanation(data, point)));
    if (cameFrom.length) {
      const back = element("button", "back", "Back to ", element("bdi", "", data.names[cameFrom.at(-1)]));
      answer.firstChild.append(" ", Object.assign(back, { type: "button", onclick: goBack }));
    }
    hovered.replaceChildren();
    if (under && under.nextElementSibling !== answer) under.after(answer);
    map.mark(point, ringed);
  }

  // On a phone the card is taller than the screen, and then its top is what must be seen.
  function goToCard() {
    answer.focus({ preventScroll: true });
    for (const shown of [answer, answer.firstChild]) shown.scrollIntoView({ block: "nearest" });
  }

  function goBack() {
    show(trail.at(-2), null, [], trail.slice(0, -2));
    goToCard();
  }

  function forgetSearch() {
    search.value = "";
    candidates.replaceChildren();
  }

  search.oninput = () => {
    const { exact, close, byId } = find(search.value);
    const others = exact.length > 1 ? exact.concat(close) : close;
    const listed = others.slice(0, MOST_CANDIDATES);
    const lead = [
      close.length ? "No token is exactly that. Do you mean: " : "No token matches. A word may be several tokens.",
      close.length ? "Spelt alike: " : "",
      `${count(exact.length)} points have that name: `,
    ][Math.min(exact.length, 2)];
    const looksAlike = (point) => [...exact, ...listed].some((other) => other !== point && data.names[other] === data.names[point]);
    const withThatId = byId === undefined ? [] : [element("p", "", "With that id: ", tokenButton(data, byId))];
    candidates.replaceChildren(...(search.value ? [lead, tokenList(data, others, MOST_CANDIDATES, looksAlike), ...withThatId] : []));
    show(exact.length === 1 ? exact[0] : null, candidates, exact.length === 1 ? [] : listed);
  };
  search.onkeydown = ({ key, isComposing }) => {
    if (key !== "Enter" || isComposing) return;
    if (answer.firstChild) goToCard();
    else candidates.scrollIntoView({ block: "nearest" });
  };

  root.onclick = ({ target }) => {
    if (target.dataset.zoom) map.zoom(Number(target.dataset.zoom));
    if (!target.dataset.point) return;
    const under = target.closest(".family, .candidates");
    if (under !== candidates || find(search.value).exact.length === 1) forgetSearch();
    show(Number(target.dataset.point), under, [], answer.contains(target) ? trail : []);
    goToCard();
  };

  // A report's lists link to the explorer, and each link names a token. The browser's Back returns to the list.
  const heading = root.parentElement.dataset.answers;
  document.addEventListener("click", ({ target }) => {
    const link = target.closest?.("a[data-id]");
    if (!link || link.getAttribute("href") !== heading) return;
    forgetSearch();
    show(data.ids.indexOf(Number(link.dataset.id)), candidates);
    setTimeout(goToCard);
  });

  // A zoomed map is dragged. Over the whole map, a finger scrolls the page.
  let [dragged, last, pressed] = [0, null, null];
  canvas.onpointerdown = (event) => ([dragged, last, pressed] = [0, event, event]);
  canvas.onpointermove = (event) => {
    if (last && event.buttons && map.isZoomed()) {
      const [right, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
      [dragged, last] = [dragged + Math.hypot(right, down), event];
      return map.pan(right, down);
    }
    const point = event.pointerType === "mouse" ? map.at(event) : null;
    if (point === null) return;
    hovered.replaceChildren(element("bdi", "", data.names[point]), ` (id ${data.ids[point]})${data.rejects[point] ? ", rejected" : ""}`);
  };
  canvas.onpointerleave = () => {
    last = null;
    hovered.replaceChildren();
  };
  // A click's own place is rounded to whole pixels, so it goes by where the pointer went down, as hovering does.
  let scrolling = 0;
  canvas.onclick = (event) => {
    clearTimeout(scrolling);
    const point = dragged < 8 && event.detail < 2 ? map.at(pressed ?? event) : null;
    if (point === null) return;
    forgetSearch();
    show(point, hovered);
    scrolling = setTimeout(() => answer.querySelector(".sentences")?.scrollIntoView({ block: "nearest" }), DOUBLE_CLICK);
  };
  canvas.ondblclick = () => map.zoom(2);

  const rejected = data.families.flat().length;
  part("select").onchange = () => {
    const [low, high] = map.colourBy(Number(part("select").value));
    const ramp = low ? [`Dimension ${count(low)} `, element("span", ""), ` ${count(high)}, or grey without one. `] : [];
    const absent = map.count < data.ids.length ? ` The map has ${count(map.count)} of the ${count(data.ids.length)} tokens; the search has all.` : "";
    part(".key").replaceChildren(...ramp, `${rejected ? "Red marks a rejection." : ""}${absent}`);
  };
  part("select").onchange();
  part("summary").textContent = rejected ? `The ${count(rejected)} rejected` : "None is rejected";
  part(".families").append(...familyList(data));
  root.pixelOf = (id) => map.pixel(data.ids.indexOf(id));
  search.oninput(); // for what was typed while the data was unpacked
  root.dataset.ready = "true";
}
