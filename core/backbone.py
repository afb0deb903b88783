"""Find, check and load a pretrained BERT- or XLM-R-family encoder."""

import hashlib
import json
import logging
import os
from dataclasses import dataclass
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from handful.core.errors import BackboneError
from handful.core.specs import BackboneSpec
from handful.core.tokens import Tokenizer
from handful.core.weights import Weights

logger = logging.getLogger(__name__)

FILES = ("config.json", "tokenizer.json", "model.safetensors")
FAMILIES = ("bert", "roberta", "xlm-roberta")
LAYER_PARTS = {
    "attention_out": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "output_norm": "output.LayerNorm",
}


@dataclass(frozen=True)
class Architecture:
    layers: int
    width: int
    heads: int
    norm_epsilon: float
    max_tokens: int


@dataclass(frozen=True, eq=False)
class Backbone:
    spec: BackboneSpec
    """Pinned: it names the revision and fingerprint that were loaded."""
    architecture: Architecture
    weights: Weights
    tokenizer: Tokenizer


def load_backbone(spec: BackboneSpec) -> Backbone:
    """Load from $HANDFUL_BACKBONE_DIR/name, the name as a path, the hub's cache, or the hub."""
    directory, revision = _locate(spec)
    fingerprint = _fingerprint(directory)
    if spec.fingerprint not in (None, fingerprint):
        raise BackboneError(
            f"The files in {directory} are not the {spec.name} that this checkpoint was trained "
            f"on (fingerprint {fingerprint[:12]}, expected {str(spec.fingerprint)[:12]}). "
            f"Replace them with {_download_command(spec, directory)}"
        )
    try:
        config = json.loads((directory / "config.json").read_bytes())
        if config["model_type"] not in FAMILIES or config["hidden_act"] != "gelu":
            raise BackboneError(
                f"{spec.name} is a {config['model_type']} model with {config['hidden_act']}; "
                f"Handful runs {', '.join(FAMILIES)} with gelu."
            )
        # The RoBERTa family numbers positions from just past its padding id.
        first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
        architecture = Architecture(
            layers=config["num_hidden_layers"],
            width=config["hidden_size"],
            heads=config["num_attention_heads"],
            norm_epsilon=config["layer_norm_eps"],
            max_tokens=config["max_position_embeddings"] - first_position,
        )
        stored = load_file(directory / "model.safetensors")
        weights = _rename(stored, architecture.layers, first_position)
    except (KeyError, ValueError, SafetensorError) as error:
        raise BackboneError(f"{directory} is not a readable encoder: {error!r}") from error
    tokenizer = Tokenizer(directory / "tokenizer.json", spec.prefix, architecture.max_tokens)
    pinned = spec.model_copy(update={"revision": revision, "fingerprint": fingerprint})
    return Backbone(pinned, architecture, weights, tokenizer)


def _locate(spec: BackboneSpec) -> tuple[Path, str | None]:
    for directory in (Path(os.environ.get("HANDFUL_BACKBONE_DIR", ""), spec.name), Path(spec.name)):
        if directory.is_dir():
            if missing := [name for name in FILES if not (directory / name).is_file()]:
                raise BackboneError(f"The backbone folder {directory} lacks {', '.join(missing)}.")
            return directory, spec.revision
    try:
        snapshot = [_fetch(spec, name) for name in FILES][-1].parent
    except Exception as error:  # The hub's client lets its HTTP library's errors through.
        raise BackboneError(
            f"The backbone {spec.name} is not on this machine and could not be downloaded from "
            f"Hugging Face ({type(error).__name__}). Connect and start again. Or, on a connected "
            f"machine, run {_download_command(spec, Path('backbones', spec.name))}, copy the "
            "folder `backbones` here and set HANDFUL_BACKBONE_DIR to it."
        ) from error
    return snapshot, snapshot.name


def _fetch(spec: BackboneSpec, filename: str) -> Path:
    cached = try_to_load_from_cache(spec.name, filename, revision=spec.revision)
    if isinstance(cached, str):
        return Path(cached)
    logger.info("Downloading %s of %s from Hugging Face; this happens once.", filename, spec.name)
    return Path(hf_hub_download(spec.name, filename, revision=spec.revision))


def _download_command(spec: BackboneSpec, directory: Path) -> str:
    revision = f" --revision {spec.revision}" if spec.revision else ""
    return f"`hf download {spec.name} {' '.join(FILES)}{revision} --local-dir {directory}`"


def _fingerprint(directory: Path) -> str:
    whole = hashlib.sha256()
    for name in FILES:
        with (directory / name).open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


def _rename(stored: Weights, layers: int, first_position: int) -> dict[str, Tensor]:
    """Translate Hugging Face's names, old and new, and fuse query, key and value."""
    source = {
        name.removeprefix("bert.")
        .removeprefix("roberta.")
        .replace(".gamma", ".weight")
        .replace(".beta", ".bias"): tensor
        for name, tensor in stored.items()
    }
    weights = {
        "embeddings.words": source["embeddings.word_embeddings.weight"],
        "embeddings.positions": source["embeddings.position_embeddings.weight"][first_position:],
        "embeddings.types": source["embeddings.token_type_embeddings.weight"],
    }
    for kind in ("weight", "bias"):
        weights[f"embeddings.input_norm.{kind}"] = source[f"embeddings.LayerNorm.{kind}"]
        if f"pooler.dense.{kind}" in source:
            weights[f"pooler.{kind}"] = source[f"pooler.dense.{kind}"]
        for layer in range(layers):
            theirs = f"encoder.layer.{layer}"
            weights[f"layer.{layer}.qkv.{kind}"] = torch.cat(
                [source[f"{theirs}.attention.self.{x}.{kind}"] for x in ("query", "key", "value")]
            )
            for ours, part in LAYER_PARTS.items():
                weights[f"layer.{layer}.{ours}.{kind}"] = source[f"{theirs}.{part}.{kind}"]
    return {name: tensor.float() for name, tensor in weights.items()}
