"""The copy check: can a model repeat a token that it has just been shown three times, and tell it from its nearest?"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tokengeo.core.probing.backends import Predictor
from tokengeo.core.support.blocks import spans
from tokengeo.sources.subject import Subject

# The words before the token and after it. Small models copy after these, and not after a list of nouns.
FRAMES = [(" Name of the item:", " end.\n"), (" the cat and the", " on it")]
SHOWINGS = 3
FAILS_UNDER = 0.01  # the probability of the right token; Land and Bartolo's threshold
SURE = 0.5  # no two tokens with one vector can both get more
LEAST_LIFT = 2  # a token is told from another if showing it, and not the other, makes it so many times as likely
GUESSES = 10  # at a word's beginning, from each frame
LISTED = 20  # log-probabilities to ask a server for; vLLM gives no more by default
BATCH = 32


@dataclass(frozen=True)
class Answers:
    """For each token, the better of the frames."""

    probability: np.ndarray  # where a server lists it in no frame, 0
    at_most: np.ndarray  # the same, but there the least that the server does list
    likeliest: np.ndarray  # the ids that the model would write instead, or as well


@dataclass(frozen=True)
class CopyCheck:
    subject: Subject
    backend: Predictor

    @cached_property
    def frames(self) -> list[list[list[int]]]:
        frames = [self.subject.tokenizer(list(frame), add_special_tokens=False)["input_ids"] for frame in FRAMES]
        longest = max(SHOWINGS * (len(before) + 2 + len(after)) + len(before) + 1 for before, after in frames)
        if (needed := len(self.subject.usual_prefix) + longest) > self.subject.context:
            raise ValueError(f"The copy check needs {needed} positions, and the model has {self.subject.context}.")
        return frames

    def run(self, ids: np.ndarray, nearest: np.ndarray, is_twin: np.ndarray, is_ending: np.ndarray) -> dict:
        """By token: its `probability` and a bound `at_most`, its `beginning`, and whom it is `mistaken_for`.

        `nearest` has the token with the nearest vector to each, and `is_twin` says if the two are equal. A missing id
        is −1.
        """
        first = self._ask(ids, ids)
        probability, at_most = first.probability, first.at_most
        beginning = np.full(len(ids), -1)
        if (rows := np.flatnonzero(is_ending & ~is_twin & (probability < FAILS_UNDER))).size:
            usual = np.array([self._usual_beginning(ids[row], first.likeliest[row]) for row in rows])
            again = self._ask(ids[rows], ids[rows], usual)
            beginning[rows] = np.where(again.probability >= FAILS_UNDER, usual, -1)
            probability[rows] = np.maximum(probability[rows], again.probability)
            at_most[rows] = np.maximum(at_most[rows], again.at_most)

        mistaken_for = np.where(is_twin, nearest, -1)
        # After its beginning, an ending may be likely whatever was shown.
        in_doubt = ~is_twin & (probability >= FAILS_UNDER) & ((probability <= SURE) | (beginning >= 0))
        for has_beginning in (False, True):  # the prompts of a batch have one length
            if (rows := np.flatnonzero(in_doubt & ((beginning >= 0) == has_beginning))).size:
                other = self._ask(nearest[rows], ids[rows], beginning[rows] if has_beginning else None)
                mistaken_for[rows] = np.where(LEAST_LIFT * other.probability > probability[rows], nearest[rows], -1)
        return {"probability": probability, "at_most": at_most, "beginning": beginning, "mistaken_for": mistaken_for}

    def _ask(self, shown: np.ndarray, wanted: np.ndarray, beginnings: np.ndarray | None = None) -> Answers:
        """How likely each `wanted` token is after the `shown` one's showings, each of which follows its beginning."""
        leads = [[] for _ in shown] if beginnings is None else beginnings[:, None].tolist()
        own, least, likeliest = [], [], []
        for before, after in self.frames:
            prompts = [
                self.subject.usual_prefix + SHOWINGS * [*before, *lead, token, *after] + before + lead
                for token, lead in zip(shown.tolist(), leads)
            ]
            log_p = self._log_p_after(prompts)
            own.append(log_p[range(len(wanted)), wanted])
            least.append(log_p.min(axis=1, where=np.isfinite(log_p), initial=0))
            likeliest.append(np.argpartition(-log_p, GUESSES, axis=1)[:, :GUESSES])
        best = np.exp(np.max(own, axis=0), dtype=float)
        bound = np.exp(np.max(least, axis=0), dtype=float)
        return Answers(
            best, np.where(np.isfinite(own).all(axis=0), best, np.maximum(best, bound)), np.hstack(likeliest)
        )

    def _usual_beginning(self, token: int, guesses: np.ndarray) -> int:
        """Shown only the end of a word, a model starts to write the whole. We take the start that best leads to it."""
        guesses = np.setdiff1d(guesses[guesses < len(self.subject.labels)], [token])
        log_p = self._log_p_after([[*self.subject.usual_prefix, guess] for guess in guesses.tolist()])
        return int(guesses[log_p[:, token].argmax()])

    def _log_p_after(self, prompts: list[list[int]]) -> np.ndarray:
        return np.concatenate([self.backend.log_p_after(prompts[span]).numpy() for span in spans(len(prompts), BATCH)])
