"""What each command does, and prints."""

import json
import textwrap
from pathlib import Path
from typing import Any

import tokengeo as tg
from tokengeo.api.compare import metrics_to_match
from tokengeo.audit import wording
from tokengeo.audit.report import conclusions, document, maps, passages
from tokengeo.data.cloud import Kind
from tokengeo.data.spelling import Spelling, visible
from tokengeo.data.vocabulary import Vocabulary
from tokengeo.storage.files import atomic
from tokengeo.storage.results import check_destination

from .both_methods import under_both_methods
from .explain import run_explain as run_explain
from .printing import print_table

PLOT_KINDS = (".png", ".svg", ".pdf")


def run_fibertest(out: Path | None = None, curves: bool = True, replace: bool = False, **arguments: Any) -> None:
    if out is not None:  # now, rather than after the counting
        check_destination(out.expanduser(), [arguments["source"], arguments.get("text")])
    result = tg.fibertest(**arguments)
    saved = result.save(out, curves, replace=replace) if out else None  # before printing, which a closed pipe would end
    print(result)
    print(f"Saved in {saved}" if saved else "Nothing was saved. Give --out DIR for the tables.")


def run_probe(**arguments: Any) -> None:
    probed = tg.probe(**arguments)
    print(f"{len(probed.points):,} tokens with {probed.points.shape[1]:,} coordinates each. Saved in {probed.folder}")


def run_hubs(top: int = 20, k: int = 100, metric: str = "euclidean", device: str = "auto", **source: Any) -> None:
    cloud = tg.load(**source, device=device)
    table = tg.hubs(cloud, top, k=k, metric=metric, device=device)
    names = Vocabulary(cloud.labels, spelling=Spelling.PLAIN) if cloud.kind is Kind.HIDDEN else cloud.vocabulary
    rows = [[str(row.token_id), f"{row.share:.1%}", "yes" if row.hub else "no"] for row in table.itertuples()]
    print(f"The share of tokens that have each among their {k:,} nearest:")
    print_table(["id", "share", "hub", "token"], [[*row, name] for row, name in zip(rows, names.shown(table.token_id))])
    if picked := table.attrs["hubs"]:
        print(f"The clump has {wording.counted(len(picked), 'token')}, which the test sets apart.")
    else:
        print("No clump of hubs stands out.")


def run_report(
    source: str, other: str | None = None, *, out: Path, tsne: bool = False, quote: bool = False, **arguments: Any
) -> None:
    document.check_destination(out.expanduser())  # now, rather than after the counting
    if tsne:
        maps.tsne_versions()
    parts = _side_by_side([each for each in (source, other) if each is not None], **arguments)
    path = document.write_report(out, parts, tsne, quote)
    for result, _ in parts:
        shown = result if quote else passages.without_passages(result)
        print(f"An audit of {result.facts.source}\n")
        for question, answer in conclusions.opening(shown).items():
            print(textwrap.fill(f"{question} {answer}", 100, break_on_hyphens=False), end="\n\n")
            if question == conclusions.QUESTIONS[-1] and (command := conclusions.next_command(result)):
                print(f"    {command}\n")
        choice = wording.choice_of_distance(result.facts.method.metric, result.facts.crowding)
        for sentence in filter(None, [choice, *wording.uncounted(result)]):
            print(sentence)
        if shown is not result:
            print(passages.NOTICE, "--quote puts them in.")
    if other is not None:
        print(*tg.compare(*(part.result for part in parts)).sentences[1:])
    print(f"Saved in {path}")


def run_compare(source: str, other: str, **arguments: Any) -> None:
    print(tg.compare(*(part.result for part in _side_by_side([source, other], beside_paper=False, **arguments))))


def _side_by_side(sources: list[str], **arguments: Any) -> list[document.Part]:
    """Each source under both methods, and all by one distance."""
    parts = [document.Part(*under_both_methods(source, **arguments)) for source in sources]
    for at, metric in metrics_to_match(sources, [part.result for part in parts]).items():
        arguments["metric"] = metric
        parts[at] = document.Part(*under_both_methods(sources[at], **arguments))
    return parts


def run_layers(text: str, plot: Path | None = None, as_json: bool = False, **arguments: Any) -> None:
    if plot and (plot.suffix not in PLOT_KINDS or plot.expanduser().exists()):  # now, rather than after the run
        raise ValueError(f"--plot takes a new file that ends in one of {', '.join(PLOT_KINDS)}, and not {plot}.")
    table = tg.layers(text=Path(text), **arguments)
    if plot:
        from matplotlib.figure import Figure

        with atomic(plot.expanduser()) as draft:
            table.plot(ax=Figure(layout="constrained").subplots()).figure.savefig(draft, format=plot.suffix[1:])
    if as_json:
        rows = table.astype(object).where(table.notna(), None).to_dict("records")
        print(json.dumps({**table.attrs, "methods": table.methods(), "layers": rows}, indent=2))
        return
    formats = dict.fromkeys(["dimension", "twonn", "mle"], "{:.1f}".format) | {"overlap": "{:.0%}".format}
    print(table.to_string(index=False, formatters=formats, na_rep=""))
    print("dimension, twonn and mle are three estimates of the dimension, with each distinct token counted once.")
    print("overlap is the share of a token's 10 nearest neighbours that it also had in the layer before.")
    print(table.choice_of_distance())


def run_undertrained(**arguments: Any) -> None:
    table = tg.undertrained(**arguments)
    columns = {"id": table.token_id.map(str), "distance": table.distance.map("{:.3f}".format)}
    columns["in clump"] = table.in_clump.map({True: "yes", False: "no"})
    if is_checked := "confirmed" in table:
        columns["copy probability"] = table.copy_probability.map("{:.2g}".format)
        columns["confirmed"] = table.confirmed.map({True: "yes", False: "no"})
    print_table([*columns, "token"], list(zip(*columns.values(), map(visible, table.text))))
    if size := table.attrs["clump_size"]:
        print(f"The clump has {size:,}. In a model those are probably under-trained. A typical distance is 1.")
    else:
        print("There is no clump, so none of these need be under-trained. They are the nearest to the middle.")
    if is_checked:
        for name, rows in {"from the clump": table[table.in_clump], "from outside it": table[~table.in_clump]}.items():
            if len(rows):
                print(f"Of these {len(rows):,} {name}, the model fails to copy {rows.confirmed.sum():,}.")
        print(f"Of random tokens, it fails to copy {table.attrs['control_failures']:.0%}.")
