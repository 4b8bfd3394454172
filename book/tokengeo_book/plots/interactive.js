async function (root, plotlyUrl) {
  window.plotlyLoaded ??= new Promise((resolve) => {
    document.head.append(Object.assign(document.createElement("script"), { src: plotlyUrl, onload: resolve }));
  });
  await window.plotlyLoaded;

  const data = JSON.parse(root.querySelector("script").textContent);
  const [plot, search, colour, found, hovered] = [".plot", "input", "select", ".found", ".hovered"].map((part) =>
    root.querySelector(part),
  );
  // A swipe scrolls the page, until the reader asks for it to move the map.
  const touch = root.querySelector(".touch");
  touch.hidden = !matchMedia("(pointer: coarse)").matches;
  touch.onchange = () => (plot.inert = !touch.hidden && !touch.control.checked);
  touch.onchange();
  const solid = "z" in data;
  const rows = data.id.map((_, row) => row);
  const describe = (row, between) =>
    [
      `${data.token[row]} (id ${data.id[row]})`,
      `fiber ${data.fiber[row] ?? "none"}, base ${data.base[row] ?? "none"}`,
      `p = ${data.p[row]}`,
    ].map(between === "<br>" ? asPlotlyText : String).join(between);
  // Plotly reads its labels as HTML, and as TeX between dollar signs.
  const asPlotlyText = (text) => text.replace(/[&<>$]/g, (character) => `&#${character.charCodeAt(0)};`);
  const labels = rows.map((row) => describe(row, "<br>"));

  const trace = (members, marker) => ({
    type: solid ? "scatter3d" : "scattergl",
    mode: "markers",
    x: members.map((row) => data.x[row]),
    y: members.map((row) => data.y[row]),
    ...(solid && { z: members.map((row) => data.z[row]) }),
    customdata: members,
    text: members.map((row) => labels[row]),
    hoverinfo: "text",
    marker,
  });
  const hidden = { visible: false };
  const unlabelled = { title: { text: "" }, showticklabels: false, showspikes: false };
  const layout = () => ({
    margin: { l: 0, r: 0, t: 24, b: 0 },
    showlegend: false,
    hovermode: "closest",
    uirevision: "keep the reader's zoom",
    xaxis: { ...hidden },
    yaxis: { ...hidden },
    scene: { xaxis: unlabelled, yaxis: unlabelled, zaxis: unlabelled },
  });

  let matches = solid ? [0] : [];
  function draw() {
    const values = data[colour.value];
    const isP = colour.value === "p";
    const shade = (row) => (isP ? -Math.log10(Math.max(values[row], 1e-30)) : Math.log10(values[row]));
    const has = (row) => isP || values[row] > 0;
    const known = rows.filter(has);
    if (isP) known.sort((a, b) => shade(a) - shade(b)); // the few small p-values go on top
    const sorted = known.map(shade).sort((a, b) => a - b);
    const size = !solid && rows.length < 10000 ? 5 : 3;
    const scale = {
      size,
      color: known.map(shade),
      colorscale: "Viridis",
      cmin: isP ? 0 : sorted[Math.floor(sorted.length * 0.01)],
      cmax: isP ? Math.max(3, sorted.at(-1)) : sorted[Math.floor(sorted.length * 0.99)],
      colorbar: { title: { text: isP ? "−log₁₀ p" : "log₁₀" }, thickness: 10, len: 0.6 },
    };
    const traces = [
      trace(rows.filter((row) => !has(row)), { size, color: "#d9d9d9" }),
      trace(known, scale),
      trace(matches, { size: 12, color: "#e4261b", symbol: "circle-open", line: { width: 2 } }),
    ];
    return Plotly.react(plot, traces, layout(), { responsive: true, displaylogo: false });
  }

  search.addEventListener("input", () => {
    const query = search.value.replaceAll(" ", "␣");
    const exact = rows.filter((row) => data.token[row] === query);
    const partial = rows.filter((row) => query && data.token[row] !== query && data.token[row].includes(query));
    matches = [...exact, ...partial].slice(0, 200);
    const others = partial.slice(0, 8).map((row) => data.token[row]).join("  ");
    found.textContent = exact.length
      ? exact.slice(0, 8).map((row) => describe(row, "; ")).join(" | ")
      : query && `No token here is exactly that.${others && ` These hold it: ${others}`}`;
    draw();
  });
  colour.addEventListener("change", draw);
  if (solid) colour.value = "p";
  await draw();
  plot.on("plotly_hover", (event) => (hovered.textContent = describe(event.points[0].customdata, "; ")));
  root.dataset.ready = "true";
}
