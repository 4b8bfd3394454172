"""Each conclusion about singularities, clusters and prompting is forced to each of its wordings."""

from itertools import product

import pandas as pd
import pytest

from tokengeo_book.conclusions import headlines, prompting, singularities as words
from tokengeo_book.findings import to_json, write_findings


def benchmark(counting, directions):
    return pd.DataFrame({"paper": [0.5], "calibrated": counting, "directions": directions, "HADES, published": 0.9})


def gallery(auc, flagged):
    rows = [
        (shape, shape == "cone", name, auc if name == "calibrated" else 0.5, flagged * (name == "calibrated"))
        for shape in ("cone", "helix")
        for name in ("paper", "calibrated", "crossing score")
    ]
    return pd.DataFrame(rows, columns=["shape", "singular", "instrument", "AUC", "flagged"])


def fading(smooth_goes, singular_goes):
    return "Closer", pd.DataFrame(
        {"shape": ["helix", "pin"], "singular": [False, True], "goes": [smooth_goes, singular_goes]}
    )


def fates(still):
    return pd.DataFrame(
        {"change": ["cosine", "control"], "no longer reject": [100 - still, 0], "still reject": [still, 100]}
    )


def smooth(control, mixture, own):
    twins = {"share of survivors' twins": [None, 0, own], "share of other twins": [None, 0, 0.01]}
    kinds = {"share that are rises": 1, "share in families": 0.5}
    return pd.DataFrame({"rejections": [100, control, mixture], **kinds, **twins})


def readings(auc, reading):
    return pd.DataFrame({"family": [1], "AUC, with noise": auc, "AUC, Gaussian": 0.5, "reading": reading})


def planted(loops, dimension=1.0):
    rows = [("planted", 1, 1.0), ("Option 1", loops, dimension), ("control", 0, 5.0)]
    return pd.DataFrame(rows, columns=["reading", "loops", "dimension"]).assign(shape="circle", clusters=1, voids=0)


def variants(*with_loop):
    keys = product([1, 30], ["token", "expected"], ["sorted", "unsorted"])
    rows = [(*key, 1, int(key in with_loop)) for key in keys]
    return pd.DataFrame(rows, columns=["m", "feedback", "probabilities", "clusters", "loops"])


def zoom(feedback, left):
    return pd.DataFrame({"feedback": feedback, "m": 3, "longest step": [1, left]})


def months(embedding, probed):
    spaces = {"space": ["embedding", "log", "control"], "longest loop": [embedding, probed, 0]}
    return pd.DataFrame({"family": "months", "share in order": 0.5, **spaces})


def models(found, overlap, spread=5):
    scores = {"found": [100, found], "overlap": [0.6, overlap], "widest spread": [9, spread]}
    return pd.DataFrame({"model": ["a", "b"], "latent dimension": 100, **scores})


def recovered(rho):
    return {"ρ": rho, "ρ, shuffled": 0, "medians": {"weights": 9, "prompts": 9}, "hubs": [1, 1, 1]}


def measured(overlap, rho):
    overlaps = dict.fromkeys(["overlap", "overlap low", "overlap high"], [overlap, 0.01, 0.1])
    return pd.DataFrame({"measurement": ["whitened", "shuffled", "same ten"], **overlaps, "ρ": rho})


WORDINGS = {
    prompting.loops: {"does copy": [1, 2, 0], "does not bring both": [1, 1, 0], "cannot tell": [1, 2, 1]},
    prompting.shapes_back: {"1 under Option 1": [planted(1)], "0 under Option 1": [planted(0)]},
    prompting.dimension_is_weak: {"does not show a faithful": [planted(0)], "In none": [planted(0, dimension=2)]},
    prompting.bound: {"a sharp drop": ["circle", 3, 0.4, 0.03], "no sharp change": ["circle", 3, 0.4, 0.3]},
    prompting.suspects: {
        "nothing to explain": [variants((30, "token", "sorted"))],
        "the sorting brings the loop back": [variants((30, "token", "unsorted"))],
        "the choice brings the loop back": [variants((30, "expected", "sorted"))],
        "lost along the response": [variants((1, "token", "sorted"))],
    },
    prompting.cut_or_stretched: {
        "**stretched**": [zoom("token", 0.01)],
        "**cut**": [zoom("token", 1)],
        "too steep": [zoom("expected", 1)],
    },
    prompting.families: {
        "lacks a member": [pd.DataFrame()],
        "no loop for a probe": [months(0, 0)],
        "back for the months under log": [months(0.5, 0.5)],
        "back for none": [months(0.5, 0)],
    },
    prompting.across: {
        "not always": [models(90, 0.6)],
        "meets it": [models(100, 0.8)],
        "most lopsided": [models(100, 0.2, spread=20)],
    },
    prompting.dimensions: {"much as the weights do": [recovered(0.9)], "do not give the order": [recovered(0.5)]},
    prompting.rejections: {
        "no list": ["paper", 0, 5, 0, 0],
        "does not carry over": ["paper", 60, 60, 1, 0.1],
        "in part": ["calibrated", 100, 300, 90, 0.5],
        "largely": ["calibrated", 100, 100, 90, 0.5],
    },
    prompting.measurements: {
        "which it reaches": [measured(0.6, 0.9)],
        "both controls are none": [measured(0.05, 0)],
    },
    words.benchmark: {
        "counting misses most": [benchmark(0.5, 0.9)],
        "counting sees most": [benchmark(0.9, 0.9)],
    },
    words.sightings: {
        "None of the three locates the cone": [gallery(0.5, 0)],
        "located by at least one": [gallery(0.9, 0)],
    },
    words.false_flags: {"or more of the helix": [gallery(0.5, 0.5)], "or more of none": [gallery(0.5, 0)]},
    words.families: {
        "test singles out the families, and the crossing score does not": [0.9, 0.5],
        "test does not single out the families, and the crossing score does.": [0.5, 0.9],
        "ranks them below": [0.5, 0.2],
    },
    words.fading: {
        "those that go to none": fading(True, False),
        "do not rule one out": fading(True, True),
        "those that stay prove nothing": fading(False, False),
        "does not tell the two kinds apart": fading(False, True),
        "too few shapes": ["Closer", fading(True, True)[1][:1]],
    },
    words.grouping: {
        "most of them come in groups": [100, 70, 5],
        "no more than half": [100, 50, 5],
        "random tokens do so too": [100, 70, 60],
    },
    words.firmness: {"hold under every change": [fates(80)], "the list depends on these choices": [fates(20)]},
    words.smooth_model: {
        "can reject as often, and at the same places": [smooth(0, 100, 0.5)],
        "can reject as often, but not at the same places": [smooth(0, 100, 0.01)],
        "none of these models has as many": [smooth(0, 99, 0.5)],
        "come nowhere near": [smooth(0, 9, 0.5)],
        "this comparison cannot tell": [smooth(10, 100, 0.5)],
    },
    words.places: {"twins 50.0% reject": [smooth(0, 9, 0.5)], "too few rejections": [smooth(0, 0, 0)]},
    words.smoothed: {"is enough": [100, 50, 0], "is seldom enough": [100, 5, 0], "tells us nothing": [100, 50, 50]},
    words.crossings: {
        "cannot tell": [readings(0.6, "cannot tell")],
        "1 looks like a crossing": [readings(1, "like a crossing")],
        "ruled out in 1": [readings(1, "no such crossing")],
        "No family is large enough": [pd.DataFrame()],
    },
}


@pytest.mark.parametrize("conclusion", WORDINGS, ids=lambda conclusion: conclusion.__name__)
def test_a_conclusion_takes_the_wording_of_its_figures_and_no_other(conclusion):
    for wanted, figures in WORDINGS[conclusion].items():
        assert [wording for wording in WORDINGS[conclusion] if wording in conclusion(*figures)] == [wanted]


def test_the_opening_page_follows_the_findings(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENGEO_BUILD", str(tmp_path))

    def opening(rejected, counting, survivors, twins, reading):
        shapes = {"mixture": {"points": 8000, "rejected": rejected}, "benchmark": benchmark(counting, 0.9)}
        tokens = {
            "grouped": {"survivors": survivors, "in_families": 70, "control": 5},
            "modelled": "gpt2",
            "full": False,
            "smooth": smooth(0, twins, 0.5),
            "direct": {"members": 70, "rejecting": twins / 4, "control": 0},
            "readings": readings(1, reading),
        }
        write_findings([to_json({"name": "gallery", **shapes}), to_json({"name": "survivors", **tokens})])
        return " ".join(headlines.paragraphs())

    one, other = opening(800, 0.5, 100, 200, "cannot tell"), opening(0, 0.9, 100, 4, "like a crossing")
    for here, there in [
        ("Not by itself", "gave no false alarm"),
        ("miss it", "can notice"),
        ("can reject as often", "come nowhere near"),
        ("is enough", "is seldom enough"),
        ("cannot tell", "looks like a crossing"),
    ]:
        assert here in one and here not in other and there in other and there not in one
    assert "none to study" in opening(0, 0.5, 0, 0, "cannot tell")


def test_the_opening_page_follows_the_probing_findings(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKENGEO_BUILD", str(tmp_path))

    def opening(loops, overlap, both, recorded):
        run = {"model": "gpt2", "page": "probing/gpt2", "recorded": recorded}
        spaces = ["counted, Option 1", "greedy, Option 1", "counted, scrambled"]
        table = pd.DataFrame({"space": spaces, "overlap": [overlap / 10, 0.015, 0.002]})
        scores = pd.DataFrame({"overlap": [0.2, overlap], "overlap, same ten": [0.01, 0.02]})
        tests = pd.DataFrame([{"test": "calibrated", "true": 100, "found": 100, "both": both, "chance": 0.2}])
        findings = [
            {"name": "planted", "loops": loops},
            {"name": "option 1", "scores": table, "probed": 1100, "repeats": 32},
            {"name": "columns", "scores": scores, "tests": tests, "prompts": 2048},
        ]
        write_findings([to_json(run | finding) for finding in findings])
        return " ".join(headlines.paragraphs()[-3:])

    one, other = opening([1, 2, 0], 0.7, 90, True), opening([1, 0, 0], 0.3, 1, False)
    for here, there in [
        ("does copy these shapes", "does not bring both shapes back"),
        ("finds 7.0% of a token's", "finds 3.0% of a token's"),
        ("from 20% to 70% of the neighbours, in recorded runs", "from 20% to 30% of the neighbours, in runs"),
        ("carries over largely", "does not carry over"),
    ]:
        assert here in one and here not in other and there in other and there not in one
    assert "scrambled answers 0.2%" in one and "shortcut finds 1.5%" in one


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        (["higher", "inconclusive"], "more than their controls on 1 of 2 measures, as the paper expects"),
        (["lower", "inconclusive"], "less than their controls on 1 of 2 measures, and clearly more on none"),
        (["lower", "higher"], "on 1 of 2 measures, and less on 1"),
        (["much the same", "much the same"], "about as much"),
        (["much the same", "inconclusive"], "not ruled out"),
    ],
)
def test_one_list_of_tokens_does_not_hide_what_the_other_shows(readings, expected):
    methods = ["paper", "calibrated", "calibrated"]
    effects = pd.DataFrame({"method": methods, "reading": ["inconclusive", *readings]})
    theirs, ours = words.unsteadiness(effects.assign(low=[-0.5, -0.3, -0.1], high=[0.6, 0.1, 0.2])).split("our own")
    assert "not ruled out: the data allow -0.50 to +0.60" in theirs
    assert expected in ours and "-0.30 to +0.20" in ours
