"""What each command does, and prints."""

from pathlib import Path
from typing import Any

import pandas as pd

import tokengeo as tg
from tokengeo._tokens import Vocabulary, visible
from tokengeo.results import wording
from tokengeo.results.files import check_destination
from tokengeo.results.report import document, maps, passages
from tokengeo.results.text import has_tokenizer

from .survey import survey


def run_fibertest(out: Path | None = None, curves: bool = True, **arguments: Any) -> None:
    if out is not None:  # now, rather than after the counting
        check_destination(out.expanduser(), [arguments["source"], arguments.get("text")])
    result = tg.fibertest(**arguments)
    saved = result.save(out, curves) if out else None  # before printing, which a closed pipe would end
    row = result.summary
    print(f"{row['model']}: {row['points']:,} points in {row['latent_dimension']:,} dimensions")
    for role, names in row.get("columns", {}).items():
        if names:
            print(f"{role.replace('_', ' ')}: {', '.join(map(repr, names))}")
    if "quantisation" in row:
        print(f"stored as {row['quantisation']}")
    print(
        f"method {row['method']}, precision {row['precision']}, alpha {row['alpha']:g}, Holm over {row['holm_family']}"
    )
    print(f"hubs {'left out' if row['exclude_rule'] else 'left in'}: {len(row['hubs']):,}")
    for sentence in wording.uncounted(result):
        print(sentence)
    print(f"manifold rejections: {row['manifold_rejects']:,} in {row['manifold_tokens']:,} tokens")
    print(f"bundle rejections: {row['fiber_rejects']:,} fiber, {row['base_rejects']:,} base")
    medians = [f"{row[f'{name}_median']:.1f} {name}" for name in ("fiber", "base") if row[f"{name}_median"] is not None]
    print(f"median dimension: {', '.join(medians) or 'none'}")
    if strongest := list(result.tokens[result.tokens.rejects_manifold].nsmallest(5, "p_manifold").token):
        print(f"least p at: {', '.join(map(repr, strongest))}")
    print(f"Saved in {saved}" if saved else "Nothing was saved. Give --out DIR for the tables.")


def run_probe(**arguments: Any) -> None:
    probed = tg.probe(**arguments)
    print(f"{len(probed.points):,} tokens with {probed.points.shape[1]:,} coordinates each. Saved in {probed.folder}")


def run_hubs(top: int = 20, k: int = 100, metric: str = "euclidean", device: str = "auto", **source: Any) -> None:
    cloud = tg.load(**source, device=device)
    table = tg.hubs(cloud, top, k=k, metric=metric, device=device)
    shown = Vocabulary(cloud.labels, cloud.token_ids, cloud.provenance["kind"]).shown(table.token_id)
    rows = [[str(row.token_id), f"{row.share:.1%}", "yes" if row.hub else "no"] for row in table.itertuples()]
    print(f"The share of tokens that have each among their {k:,} nearest:")
    _print_table(["id", "share", "hub", "token"], [[*row, name] for row, name in zip(rows, shown)])
    if picked := table.attrs["hubs"]:
        print(f"The clump has {wording.counted(len(picked), 'token')}, which the test leaves out.")
    else:
        print("No clump of hubs stands out.")


def run_explain(about: str | None = None, token_id: int | None = None, **arguments: Any) -> None:
    if (about is None) == (token_id is None) or about == "":
        raise ValueError("Give a text to ask about, or else --id.")
    result, paper = survey(**arguments)
    token = token_id if about is None else _one_token(result, about)
    if token is None:
        _print_text(result, paper, str(about))
        return
    explanation = result.explain(token)
    print(explanation)
    if paper:
        for row in paper.tokens[paper.tokens.token_id == explanation.token_id].itertuples():
            print(wording.papers_verdict(row.p_manifold, row.p_bundle, paper.summary["alpha"]))


def _one_token(result: tg.Result, text: str) -> int | None:
    """The token that this names, or else the one that the tokenizer makes of it. None if it makes several."""
    try:
        return result.id_of(text)  # first, since a tokenizer would split ␣the or ##ing, as the tables print them
    except ValueError as error:
        if "quantisation" in result.summary:
            raise ValueError(f"{error} A GGUF file gives no tokenizer here, so ask about one token.") from None
        if not has_tokenizer(result.summary) or all(result.vocabulary.readings(text)):  # or it names two
            raise
    table = result.for_text(text)
    is_known = table.text.tolist() == [text] and table.token_id.iloc[0] in result.names.ids
    return int(table.token_id.iloc[0]) if is_known else None


def _print_text(result: tg.Result, paper: tg.Result | None, text: str) -> None:
    table, results = result.for_text(text), [result, paper] if paper else [result]
    verdicts = [[wording.short_verdict(each, token) for token in table.token_id] for each in results]
    dimensions = ["" if pd.isna(value) else wording.short_number(value) for value in table.fiber_dimension]
    beside = " The paper's method, with nothing left out, stands beside it." if paper else ""
    print(f"{wording.source_of(result.summary)}, under {wording.method_of(result.summary)}.{beside}")
    header = ["id", "dimension", *(each.summary["method"] for each in results), "token"]
    _print_table(header, list(zip(map(str, table.token_id), dimensions, *verdicts, map(visible, table.text))))
    print("For one token's reasons, give it alone, or give --id.")
    if hint := result.vocabulary.suggestion(text):
        print(f"No one token is exactly that. {hint}")


def _print_table(header: list[str], rows: list[Any]) -> None:
    """The token stands last, where its width cannot push a column out of line."""
    widths = [max(map(len, column)) for column in zip(header, *rows)]
    for *cells, token in (header, *rows):
        print(*(cell.ljust(width) for cell, width in zip(cells, widths)), token, sep="  ")


def run_report(
    source: str, other: str | None = None, *, out: Path, tsne: bool = False, quote: bool = False, **arguments: Any
) -> None:
    document.check_destination(out.expanduser())  # now, rather than after the counting
    if tsne:
        maps.tsne_versions()
    parts = [document.Part(*survey(each, **arguments)) for each in (source, other) if each is not None]
    path = document.write_report(out, parts, tsne, quote)
    for part in parts:
        print(f"{wording.source_of(part.result.summary)}:")
        for result in filter(None, (part.result, part.paper)):
            print(*wording.findings(result))
        if not quote and passages.without_passages(part.result) is not part.result:
            print(passages.NOTICE, "--quote puts them in.")
    if other is not None:
        print(*tg.compare(*(part.result for part in parts)).sentences[1:])
    print(f"Saved in {path}")
