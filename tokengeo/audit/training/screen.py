"""The screen: many tokens to a prompt, twice over. One that the model repeats there needs no copy check of its own."""

import math

import numpy as np

from tokengeo.core.probing.backends import Predictor
from tokengeo.core.support.blocks import spans
from tokengeo.sources.subject import Subject

PER_PROMPT = 32
PROMPTS_AT_ONCE = 16
PASSES_FROM = 0.1  # ten times what the copy check asks, since this prompt tells less
ROUNDS = 3  # a sound token is missed if the one before it is broken, so it gets other company


def not_repeated(subject: Subject, backend: Predictor, ids: np.ndarray, seed: int) -> np.ndarray:
    """Those of the tokens that the model repeats in none of the rounds."""
    random = np.random.default_rng([seed, *ids[:1]])
    lead = subject.tokenizer(":", add_special_tokens=False)["input_ids"][-1:]  # so that the first has a cue too
    size = min(PER_PROMPT, (subject.context - len(subject.usual_prefix)) // 2 - 1)
    waiting = ids
    for _ in range(ROUNDS):
        passed = np.setdiff1d(ids, waiting)
        places = size * math.ceil((len(waiting) + min(len(waiting), len(passed))) / size)
        company = random.choice(passed if len(passed) else ids, places - len(waiting))
        groups = random.permutation([*waiting, *company]).reshape(-1, size)
        prompts = [subject.usual_prefix + 2 * (lead + group) for group in groups.tolist()]
        log_p = [backend.log_p_along(prompts[span], size) for span in spans(len(prompts), PROMPTS_AT_ONCE)]
        waiting = np.setdiff1d(waiting, groups[np.concatenate(log_p) >= math.log(PASSES_FROM)])
        if not len(waiting):
            break
    return waiting
