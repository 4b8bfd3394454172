"""What an audit needs to know of a model besides its embedding. It is cached, since transformers is slow to import."""

from dataclasses import dataclass, field

from tokengeo.storage.cache import cached
from tokengeo.storage.npz import Arrays, json_as_array, json_in


@dataclass(frozen=True)
class Particulars:
    added: list[int] = field(default_factory=list)  # tokens that were put beside the tokenizer's own
    special: list[int] = field(default_factory=list)  # those that steer the model, in a chat template or otherwise
    ends: list[int] = field(default_factory=list)  # the tokens that begin and end a text
    has_own_head: bool = False  # whether the output embedding is another matrix than the input's
    start_spread: float | None = None  # the standard deviation that its weights began with
    writes: bool = False  # whether it continues a text


def particulars(model: str, revision: str) -> Particulars:
    def read() -> Arrays:
        from .model_files import locate_unchanged
        from .networks import continues_text, load_config, load_tokenizer

        files = locate_unchanged(model, revision)
        try:
            config = load_config(files)
        except ValueError:  # model2vec's, which has only the embedding
            return {"found": json_as_array({})}
        tokenizer = load_tokenizer(files)
        added = dict(getattr(tokenizer, "added_tokens_decoder", {}))
        template = str(getattr(tokenizer, "chat_template", ""))
        in_template = [at for at, token in added.items() if token.content.strip() and token.content in template]
        special = [at for at, token in added.items() if token.special] + getattr(tokenizer, "all_special_ids", [])
        text = config.get_text_config()
        found = Particulars(
            sorted(added),
            sorted({*special, *in_template}),
            [at for name in ("bos", "eos") if (at := getattr(tokenizer, f"{name}_token_id", None)) is not None],
            has_own_head=not getattr(config, "tie_word_embeddings", getattr(text, "tie_word_embeddings", True)),
            start_spread=getattr(text, "initializer_range", None),
            writes=continues_text(config),
        )
        return {"found": json_as_array(vars(found))}

    return Particulars(**json_in(cached("particulars", [model, revision], read)["found"]))
