"""Loading a checkpoint through transformers."""

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
import transformers

from dialect_hub.recognizers.checkpoint import Checkpoint, RecognizerError
from dialect_hub.recognizers.ctc import Vocabulary
from dialect_hub.recognizers.int8.babble import babble

_RATE = 16_000
_LOCAL: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}


class Pretrained(NamedTuple):
    """A checkpoint's network, the feature extractor that feeds it, and its tokens."""

    model: Any
    extractor: Any
    vocabulary: Vocabulary


def load_pretrained(checkpoint: Checkpoint, dtype: torch.dtype) -> Pretrained:
    """Load without running the checkpoint's own code, and refuse weights that are missing."""
    with loading(checkpoint, RecognizerError):
        model, missing = load_weights(transformers.AutoModelForCTC, checkpoint, dtype=dtype)
        extractor = transformers.AutoFeatureExtractor.from_pretrained(checkpoint.folder, **_LOCAL)
        tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint.folder, **_LOCAL)
    # Only training uses masked_spec_embed, and published checkpoints often lack it.
    missing = [key for key in missing if "masked_spec_embed" not in key]
    if missing:
        raise RecognizerError(checkpoint.name, f"is not trained for CTC: it lacks {missing[0]}")
    if extractor.sampling_rate != _RATE:
        raise RecognizerError(checkpoint.name, f"takes {extractor.sampling_rate} Hz, not {_RATE}")
    return Pretrained(
        model, extractor, _vocabulary(model, tokenizer, checkpoint.delimiter_is_blank)
    )


def load_weights(kind: Any, checkpoint: Checkpoint, **options: Any) -> tuple[Any, list[str]]:
    """A frozen network of one of transformers' classes, and the weights that it did not find."""
    model, report = kind.from_pretrained(
        checkpoint.folder,
        output_loading_info=True,
        use_safetensors=checkpoint.has_safetensors,
        weights_only=True,
        **_LOCAL,
        **options,
    )
    return model.eval().requires_grad_(False), sorted(report["missing_keys"])


def favours_delimiter(checkpoint: Checkpoint) -> bool:
    """Whether more frames get the word delimiter than the pad token. A blank fills most frames."""
    model, extractor, vocabulary = load_pretrained(checkpoint, torch.float32)
    inputs = extractor(babble(4, 0), sampling_rate=_RATE, return_tensors="pt")
    ids = model(**inputs).logits[0].argmax(-1).tolist()
    delimiters = sum(vocabulary.tokens[token] == "|" for token in ids)
    return bool(delimiters > ids.count(vocabulary.blank))


def _vocabulary(model: Any, tokenizer: Any, delimiter_is_blank: bool) -> Vocabulary:
    config = model.config
    delimiter = tokenizer.init_kwargs.get("word_delimiter_token")
    tokens = [
        "|" if token == str(delimiter) else "_".join(token.split()) or "|"
        for token in tokenizer.convert_ids_to_tokens(list(range(config.vocab_size)))
    ]
    hop = math.prod(getattr(config, "conv_stride", [320]))
    if getattr(config, "add_adapter", False):
        hop *= config.adapter_stride**config.num_adapter_layers
    blank = tokenizer.convert_tokens_to_ids("|") if delimiter_is_blank else tokenizer.pad_token_id
    return Vocabulary(tokens, blank, hop / _RATE)


@contextlib.contextmanager
def loading(checkpoint: Checkpoint, refusal: Callable[[str, str], Exception]) -> Iterator[None]:
    """Hold back transformers' loading report, and turn its errors into a ``refusal``."""
    logging: Any = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except Exception as error:  # each file format has errors of its own
        cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
        raise refusal(checkpoint.name, f"cannot be loaded ({cause})") from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
