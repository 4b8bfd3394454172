"""The copy check: can a model repeat a token that it has just been shown three times?"""

import numpy as np
import transformers

from tokengeo.core.probing.backends import Predictor
from tokengeo.core.support.blocks import spans
from tokengeo.core.support.parallel import progress
from tokengeo.sources.models.networks import NO_DECODER, decoder_class, load_config
from tokengeo.sources.subject import Subject

# The words before the token and after it. Small models copy after these, and not after a list of nouns.
FRAMES = [(" Name of the item:", " end.\n"), (" the cat and the", " on it")]
SHOWINGS = 3
LISTED = 20  # log-probabilities to ask a server for; vLLM gives no more by default
BATCH = 32


def check_decoder(subject: Subject) -> None:
    config = load_config(subject.files)
    is_masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not getattr(config, "is_decoder", False)
    if is_masked or config.is_encoder_decoder or not decoder_class(config):
        raise ValueError(
            f"{subject.files.name} {NO_DECODER}, so it cannot be asked to copy a token. "
            "Leave out check=True for the ranking alone."
        )


def copy_probabilities(subject: Subject, ids: np.ndarray, backend: Predictor) -> np.ndarray:
    """For each token, the better of the frames. Where a server does not list it, the least that it lists, a bound."""
    frames = [subject.tokenizer(list(frame), add_special_tokens=False)["input_ids"] for frame in FRAMES]
    longest = len(subject.usual_prefix) + max(SHOWINGS * (len(a) + 1 + len(b)) + len(a) for a, b in frames)
    if longest > subject.context:
        raise ValueError(f"The copy check needs {longest} positions, and the model has {subject.context}.")
    best = np.zeros(len(ids))
    for span in progress(spans(len(ids), BATCH), "Asking the model to copy"):
        tokens = ids[span].tolist()
        for before, after in frames:
            prompts = [subject.usual_prefix + SHOWINGS * [*before, token, *after] + before for token in tokens]
            log_p = backend.log_p_after(prompts).numpy()
            least_listed = log_p.min(axis=1, where=np.isfinite(log_p), initial=0)
            own = np.maximum(log_p[range(len(tokens)), tokens], least_listed)
            best[span] = np.maximum(best[span], np.exp(own))
    return best
