"""The `tokengeo` command."""

import argparse
import io
import os
import re
import sys
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import tokengeo as tg

FIBERTEST_EXAMPLES = """examples:
  tokengeo fibertest gpt2 --out out
  tokengeo fibertest points.csv --method calibrated --ranks 5 100 --out out
  tokengeo fibertest FacebookAI/xlm-roberta-base --sample 1000 --out out
  tokengeo fibertest google-bert/bert-base-uncased --layer 6 --text story.txt --out out
"""
PROBE_EXAMPLES = """examples:
  tokengeo probe EleutherAI/pythia-70m --tokens 0:512 --out run
  tokengeo probe llemma7b --d 28 --out llemma-run
  tokengeo probe gpt2 --server http://127.0.0.1:8000/v1 --out served-run

The same command resumes a stopped run. `tokengeo fibertest run --out out` tests a finished one.
"""
REMEDIES = (
    "key|label_column|drop_columns|header|sep|decimal|skip_rows|encoding|encoding_errors|layer|text|out|precision|"
    "embedding|device|dtype|served_as|feedback"
)


def token_ids(text: str) -> list[int]:
    ids: list[int] = []
    for part in filter(None, text.split(",")):
        first, colon, stop = part.partition(":")
        span = range(int(first or 0), int(stop)) if colon else range(int(first), int(first) + 1)
        if len(span) > 10**7:
            raise ValueError(part)
        ids.extend(span)
    return ids


def number_or_name(text: str) -> int | str:
    return int(text) if text.removeprefix("-").isdigit() else text


def parser() -> argparse.ArgumentParser:
    style: dict[str, Any] = {
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "argument_default": argparse.SUPPRESS,
    }
    examples = FIBERTEST_EXAMPLES + PROBE_EXAMPLES.removeprefix("examples:\n")
    top = argparse.ArgumentParser("tokengeo", description=tg.__doc__, epilog=examples, **style)
    top.add_argument("--version", action="version", version=tg.__version__)
    commands = top.add_subparsers(dest="command", required=True)

    test = commands.add_parser("fibertest", help="test each point's neighbourhood", epilog=FIBERTEST_EXAMPLES, **style)
    add = test.add_argument
    add("source", help="a hub name, an alias, a model folder, a GGUF file, a probe run or a file of points")
    add("--out", type=Path, metavar="DIR", help="the folder for strata.csv, tokens.csv and summary.json")
    add("--method", choices=["paper", "calibrated"], help="default: paper")
    add("--alpha", type=float, help="the significance level (default: 0.001)")
    add("--ranks", type=int, nargs=2, metavar=("FIRST", "STOP"), help="default: 10 200")
    add("--window", type=int, help="the width of the paper's windows (default: 10)")
    add("--max-strata", type=int, help="default: 3")
    add(
        "--precision",
        choices=["stored", "bfloat16", "float16"],
        help="default: bfloat16 for the paper's method on weights",
    )
    add("--metric", choices=["euclidean", "cosine"], help="default: euclidean")
    add("--exclude", type=token_ids, metavar="IDS", help="tokens to remove, such as 3,14,100:200")
    add("--tokens", type=token_ids, metavar="IDS", help="test only these, against all")
    add("--sample", type=int, metavar="N", help="test N random tokens, against all")
    add = test.add_argument_group("from a model").add_argument
    add("--embedding", choices=["input", "output"], help="default: input")
    add("--layer", type=int, help="take this layer's hidden states over --text")
    add("--text", metavar="FILE", help="a plain text file")
    add = test.add_argument_group("from a file").add_argument
    add("--key", help="which of several arrays")
    add("--label-column", type=number_or_name, metavar="COLUMN", help="a name, or a position from 0")
    add("--drop-columns", type=number_or_name, nargs="*", metavar="COLUMN", help="with none, keep every column")
    add("--no-label-column", dest="label_column", action="store_false", help="every column is a coordinate")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row names the columns")
    add("--sep", type=lambda text: text.replace("\\t", "\t"), help="the separator")
    add("--decimal", help="the decimal mark")
    add("--skip-rows", type=int, metavar="N", help="lines to skip at the top")
    add("--encoding", help="default: UTF-8")
    add("--encoding-errors", choices=["strict", "backslashreplace", "replace"], help="default: strict")

    probe = commands.add_parser("probe", help="recover the token space by prompting", epilog=PROBE_EXAMPLES, **style)
    add = probe.add_argument
    add("model", help="a hub name, an alias or a model folder")
    add("--out", type=Path, metavar="DIR", help="the run's folder (default: in the cache)")
    add("--option", type=number_or_name, choices=[1, 2, 3, "log", "whitened"], help="default: 1")
    add("--tokens", type=token_ids, metavar="IDS", help="such as 3,14,100:200 (default: all)")
    add("--m", type=int, help="response tokens")
    add("--ell", type=int, help="probabilities to read at each")
    add("--prefix", help="a text to put before each token")
    add("--repeats", type=int, help="sample this many responses and use frequencies")
    add("--feedback", choices=["token", "expected"], help="default: token")
    add("--d", type=float, help="warn if Theorem 1's bound fails for this dimension")
    add("--batch-size", type=int, help="default: 256")
    add("--dtype", choices=["float32", "bfloat16", "float16"], help="default: float32")
    add = probe.add_argument_group("through a server (its key is read from TOKENGEO_API_KEY)").add_argument
    add("--server", metavar="URL", help="an OpenAI-style completions server")
    add("--served-as", metavar="NAME", help="the server's name for the model")
    add("--concurrency", type=int, help="requests at once (default: 4)")
    add("--timeout", type=float, help="seconds for one answer (default: 120)")
    add("--retries", type=int, help="default: 5")

    for command in (test, probe):
        command.add_argument("--revision", help="a hub model's branch, tag or commit")
        command.add_argument("--device", help="auto (the default), cpu or cuda")
        command.add_argument("--seed", type=int, help="for what is sampled (default: 0)")
    return top


def run_fibertest(out: Path | None = None, **arguments: Any) -> None:
    from .result_files import check_destination

    if out is not None:  # now, rather than after the counting
        check_destination(out.expanduser(), [arguments["source"], arguments.get("text")])
    result = tg.fibertest(**arguments)
    saved = result.save(out) if out else None  # before printing, which a closed pipe would end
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


def in_flags(message: str, given: Iterable[Any] = ()) -> str:
    """A message's remedy as it is typed here: `label_column=0` becomes `--label-column 0`.

    The arguments that were `given` stay as they are, such as the path `runs/layer=6/points.csv`.
    """

    def flag(found: re.Match) -> str:
        if not found["name"]:
            return found[0]
        name, value = found["name"].replace("_", "-"), (found["value"] or "").strip("[]")
        return f"--no-{name}" if value == "False" else f"--{name} {'' if value == 'True' else value}".strip()

    typed = [str(value) for value in given if isinstance(value, str | Path) and "=" in str(value)]
    spellings = {str(form) for text in typed for form in (text, Path(text), os.path.abspath(os.path.expanduser(text)))}
    kept = [re.escape(text) for text in sorted(spellings, key=len, reverse=True)]
    remedy = rf"(?<![^\s(])(?P<name>{REMEDIES})=(?P<value>\[\d*\]|\w+|'[^']*')?"
    return re.sub("|".join([*kept, remedy]), flag, message)


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console can show Ġ
    arguments = vars(parser().parse_args(argv))
    command = arguments.pop("command")

    def complain(message: object) -> None:
        print(f"tokengeo: {in_flags(str(message), arguments.values())}", file=sys.stderr)

    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # torch then takes huge pages on Linux, which speeds probing
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}")
        try:
            (run_fibertest if command == "fibertest" else run_probe)(**arguments)
        except (ValueError, OSError) as error:
            complain(error)
            return 1
        except KeyboardInterrupt:
            complain("stopped. The same command resumes the run." if command == "probe" else "stopped.")
            return 130
    return 0
