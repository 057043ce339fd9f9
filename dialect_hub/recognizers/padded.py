"""A forward pass over padded pieces in which no piece affects another."""

import contextlib
from typing import Any

import torch
from torch.nn import functional

from dialect_hub.recognizers.ctc import middle_layers


def padded_forward(
    model: Any, samples: torch.Tensor, lengths: torch.Tensor, normalize: bool
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Return logits and hidden states, by piece and frame, and each piece's number of frames.

    transformers takes its group norm over the padding too, which changes the tokens. Here all
    statistics stop at each piece's length. The convolutions run as matrix products with channels
    last, so that no kernel is chosen anew for each batch shape.
    """
    base = model.base_model
    hidden = samples[:, :, None]
    if normalize:
        hidden = _standardize(hidden, lengths, 1e-7)
    hidden = hidden.to(model.dtype)
    for layer in base.feature_extractor.conv_layers:
        (size,), (stride,) = layer.conv.kernel_size, layer.conv.stride
        windows = hidden.unfold(1, size, stride).transpose(2, 3).flatten(2)
        kernel = layer.conv.weight.transpose(1, 2).flatten(1)
        hidden = functional.linear(windows.contiguous(), kernel, layer.conv.bias)
        lengths = (lengths - size) // stride + 1
        norm = getattr(layer, "layer_norm", None)
        if isinstance(norm, torch.nn.GroupNorm):
            hidden = _standardize(hidden, lengths, norm.eps, norm.weight, norm.bias)
        elif norm is not None:
            hidden = norm(hidden)
        hidden = functional.gelu(hidden)
    projected = base.feature_projection(hidden)
    hidden = projected[0] if isinstance(projected, tuple) else projected
    layers, middle = base.encoder.layers, list[torch.Tensor]()
    with contextlib.ExitStack() as hooks:
        for number in middle_layers(len(layers)):
            hook = layers[number - 1].register_forward_hook(lambda _, __, out: middle.append(out))
            hooks.callback(hook.remove)
        hidden = base.encoder(hidden, attention_mask=_mask(hidden, lengths)).last_hidden_state
    states = torch.stack([out[0] if isinstance(out, tuple) else out for out in middle])
    return model.lm_head(hidden), states.mean(0, dtype=torch.float32), lengths


def _mask(values: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    return torch.arange(values.shape[1], device=values.device) < lengths[:, None]


def _standardize(
    values: torch.Tensor,
    lengths: torch.Tensor,
    epsilon: float,
    weight: torch.Tensor | float = 1.0,
    bias: torch.Tensor | float = 0.0,
) -> torch.Tensor:
    """Give each channel of each piece zero mean and unit variance over the piece's own length."""
    mask, count = _mask(values, lengths)[:, :, None], lengths[:, None, None]
    mean = (values * mask).sum(1, keepdim=True, dtype=torch.float32) / count
    centred = (values - mean.to(values.dtype)).mul_(mask)
    norm = torch.linalg.vector_norm(centred, dim=1, keepdim=True, dtype=torch.float32)
    scale = weight * torch.rsqrt(norm.square() / count + epsilon)
    return centred.mul_(scale).add_(bias)
