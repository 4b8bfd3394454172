// A query's exact matches, and the tokens that come close. One that comes close is offered, and never answered for.

function searcher(data) {
  const plain = (name) => name.replaceAll("␣", " ");
  const loose = (name) => plain(name).replace(/^(Ġ|▁|##)(?=.)/, "").trim().toLowerCase();
  const [exactly, loosely] = [data.names.map(plain), data.names.map((name, point) => loose(data.bare[point] ?? name))];
  return (query) => {
    const [wanted, roughly] = [plain(query), loose(query)];
    const [exact, variants, beginning, holding] = [[], [], [], []];
    for (let point = 0; query && point < exactly.length; point++) {
      const isSpelling = data.spelt[point] === query;
      const isOccurrence = point in data.bare && (isSpelling || plain(data.bare[point]) === wanted);
      if (exactly[point] === wanted || data.typed[point] === query || isOccurrence) exact.push(point);
      else if (isSpelling || loosely[point] === roughly) variants.push(point);
      else if (roughly && loosely[point].startsWith(roughly)) beginning.push(point);
      else if (roughly && loosely[point].includes(roughly)) holding.push(point);
    }
    // A bare number is a token's text if there is such a token, and then the token with that id is offered.
    const byId = data.ids.indexOf(Number(query.match(/^\s*(?:id\s*[:=]?\s*)?(\d+)\s*$/i)?.[1]));
    const close = variants.concat(beginning, holding).filter((point) => point !== byId);
    if (byId < 0) return { exact, close };
    return exact.length ? { exact, close, byId: exact.includes(byId) ? undefined : byId } : { exact: [byId], close };
  };
}
