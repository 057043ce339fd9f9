"""Finding a network's files, and telling one network from another."""

import dataclasses
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import xxhash

from dialect_hub.errors import DialectHubError
from dialect_hub.hub.lookup import find_snapshot
from dialect_hub.recognizers.backend import Backend
from dialect_hub.recognizers.ctc import CTCBackend
from dialect_hub.storage import HUB_ID
from dialect_hub.storage.cache import cache_folder, file_state
from dialect_hub.storage.folders import content_hash

SHORT_NAMES = {
    "multipa": "ctaguchi/wav2vec2-large-xlsr-japlmthufielta-ipa1000-ns",
    "wav2vec2phoneme": "facebook/wav2vec2-xlsr-53-espeak-cv-ft",
    "dutch": "Clementapa/wav2vec2-base-960h-phoneme-reco-dutch",
    "english": "facebook/wav2vec2-base-960h",
}
SHORT_NAME_OF = {repo_id: name for name, repo_id in SHORT_NAMES.items()}
DEFAULT_RECOGNIZER = "multipa"
UNPUBLISHED = "local:"
"""With the digest after it, what a network in a folder is called in anything that is pushed."""

_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # in the order transformers prefers
_SETTINGS = ("config.json", "vocab.json", "*_config.json", "added_tokens.json")
_CHOOSE_ANOTHER = (
    f"Choose another with --recognizer: a short name ({', '.join(SHORT_NAMES)}), "
    "a Hub id, or a folder that holds a CTC checkpoint."
)


class RecognizerError(DialectHubError):
    """A recognizer cannot be fetched or used."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"The recognizer '{name}' {reason}. {_CHOOSE_ANOTHER}")


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint on this disk: of a CTC recognizer, unless a subclass says otherwise.

    ``name`` is its Hub id or absolute path, and ``revision`` its Hub commit. ``digest`` covers
    its weights and settings, so a copy in a folder counts as the same recognizer.
    ``delimiter_is_blank`` says that CTC's blank is the word delimiter, and not the pad token.
    """

    name: str
    folder: Path
    revision: str | None
    digest: str
    config: dict[str, Any]
    delimiter_is_blank: bool = False

    role: ClassVar[str] = "recognizer"
    """What messages call it, and the option that chooses it."""

    refusal: ClassVar[type[DialectHubError]] = RecognizerError
    settings_files: ClassVar[Sequence[str]] = (
        "config.json",
        "vocab.json",
        "preprocessor_config.json",
        "tokenizer_config.json",
    )
    has_states: ClassVar[bool] = True
    requirements: ClassVar[Sequence[str]] = (
        "accelerate",
        "onnx",
        "onnxruntime",
        "torch",
        "transformers",
    )

    @classmethod
    def find(cls, name: str | Path, revision: str | None = None) -> "Checkpoint":
        """Look up a short name, a folder or a Hub id, downloading what is missing."""
        name = SHORT_NAMES.get(name, name) if isinstance(name, str) else name
        if Path(name).is_dir():
            folder = Path(name).resolve()
            name, revision = str(folder), None
        elif isinstance(name, str) and re.fullmatch(HUB_ID, name):
            folder = cls._download(name, revision)
            revision = folder.name
        else:
            raise cls.refusal(str(name), "is neither a folder nor a Hub id")
        if not _weight_files(folder):
            raise cls.refusal(name, "has no weights (model.safetensors or pytorch_model.bin)")
        try:
            config = json.loads((folder / "config.json").read_bytes())
        except (OSError, ValueError) as error:
            raise cls.refusal(name, f"has no readable config.json ({error})") from error
        if not isinstance(config, dict) or _points_elsewhere(folder, config):
            raise cls.refusal(name, "names code or weights outside its own weight files")
        found = cls(name, folder, revision, _digest(folder), config)
        if not _delimiter_is_blank(found):
            return found
        # Another blank gives other phones, so graphs, rows and models of the two must not meet.
        digest = xxhash.xxh3_64_hexdigest(f"{found.digest} delimiter".encode())
        return dataclasses.replace(found, digest=digest, delimiter_is_blank=True)

    def precisions(self, device: str) -> Sequence[str]:
        """The precisions that it runs at on a device, the best first."""
        if device == "cuda":
            return "float16", "bfloat16", "float32"
        return ("int8",) * self.is_standard + ("float32", "bfloat16")

    def load(
        self, device: str, precision: str, batch_s: float | None, states: bool = True
    ) -> Backend[Any]:
        """Load the weights. Only the first use of int8 needs torch."""
        if precision == "int8":
            from dialect_hub.recognizers.int8.network import Int8Network

            return CTCBackend(Int8Network(self), states)
        from dialect_hub.recognizers.torch_network import TorchNetwork

        return CTCBackend(TorchNetwork(self, device, precision, batch_s), states)

    @property
    def has_safetensors(self) -> bool:
        """Whether its weights are safetensors, and not the older PyTorch files."""
        return _weight_files(self.folder)[0].suffix == ".safetensors"

    @property
    def is_standard(self) -> bool:
        """Whether it has wav2vec2's own layers, which the int8 and the batched paths rely on."""
        extras = ("add_adapter", "adapter_attn_dim", "conv_pos_batch_norm")
        return (
            self.config.get("model_type") in ("wav2vec2", "hubert", "unispeech", "unispeech-sat")
            and self.config.get("feat_extract_activation", "gelu") == "gelu"
            and self.config.get("hidden_act", "gelu") == "gelu"
            and not any(self.config.get(extra) for extra in extras)
        )

    @classmethod
    def require_safe(cls, name: str, revision: str | None) -> None:
        """Fetch the network that a model names, unless that would mean downloading a pickle.

        A model is not trusted to choose one. The short names' checkpoints are our choice, and
        what is on this disk already was the user's.
        """
        if name.startswith(UNPUBLISHED):
            raise DialectHubError(
                f"The model's {cls.role} ({name}) was a folder on its author's machine. "
                f"Point --{cls.role} at a copy of it."
            )
        if name in SHORT_NAMES.values() or Path(name).is_absolute():
            return
        on_hub = re.fullmatch(HUB_ID, name)
        if not on_hub or not _weight_files(cls._download(name, revision, _WEIGHTS[:1])):
            raise DialectHubError(
                f"The model's {cls.role}, {name}, is no Hub model with safetensors weights, and "
                f"other weights are pickles. If you trust it, name it yourself with --{cls.role}."
            )

    @classmethod
    def _download(cls, repo_id: str, revision: str | None, kinds: Sequence[str] = _WEIGHTS) -> Path:
        def is_complete(folder: Path) -> bool:
            has_settings = all((folder / name).exists() for name in cls.settings_files)
            return has_settings and len(_weight_files(folder)) == 1

        try:
            return find_snapshot(repo_id, revision, kinds, is_complete)
        except DialectHubError as error:
            raise cls.refusal(repo_id, f"could not be downloaded ({error})") from error


def _points_elsewhere(folder: Path, config: dict[str, Any]) -> bool:
    """Whether transformers would fetch a kernel, or read weights that the digest does not cover."""
    named = [config.get("transformers_weights")]
    own = [path.name for path in _weight_files(folder)]
    try:
        for index in folder.glob(f"*{Path(own[0]).suffix}.index.json"):
            named += json.loads(index.read_bytes())["weight_map"].values()
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return True
    return (
        any(name not in (None, *own) for name in named)
        or any("attn_implementation" in key and "/" in str(value) for key, value in config.items())
        or (folder / "adapter_config.json").exists()
    )


def _delimiter_is_blank(checkpoint: Checkpoint) -> bool:
    """No setting says so. A phoneme network that has a delimiter is therefore tried, once."""
    try:
        settings, tokens = (
            json.loads((checkpoint.folder / name).read_bytes())
            for name in ("tokenizer_config.json", "vocab.json")
        )
        if "Phoneme" not in settings["tokenizer_class"] or "|" not in tokens:
            return False
    except (OSError, ValueError, LookupError, TypeError):
        return False
    memo = cache_folder("digests") / f"{checkpoint.digest}.blank"
    if not memo.exists() or (blank := memo.read_text()) not in ("pad", "delimiter"):
        from dialect_hub.recognizers.pretrained import favours_delimiter

        memo.write_text(blank := "delimiter" if favours_delimiter(checkpoint) else "pad")
    return blank == "delimiter"


def _weight_files(folder: Path) -> list[Path]:
    return next((files for pattern in _WEIGHTS if (files := sorted(folder.glob(pattern)))), [])


def _digest(folder: Path) -> str:
    """Hash the files once; after that, their unchanged size and times stand for the content."""
    settings = sorted({path for pattern in _SETTINGS for path in folder.glob(pattern)})
    files = settings + _weight_files(folder)
    state = repr([(str(path), file_state(path)) for path in files])
    memo = cache_folder("digests") / xxhash.xxh3_128_hexdigest(state.encode())
    if memo.exists() and len(known := memo.read_text()) == 16:
        return known
    memo.write_text(digest := content_hash(*files))
    return digest
