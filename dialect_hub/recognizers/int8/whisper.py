"""Whisper's encoder as an ONNX graph, from one piece's samples to its frames."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from onnx import TensorProto, helper

from dialect_hub.recognizers.checkpoint import Checkpoint
from dialect_hub.recognizers.int8 import products
from dialect_hub.recognizers.int8.graph import Graph
from dialect_hub.recognizers.int8.rounding import Inputs, observe, smoothing
from dialect_hub.recognizers.whisper.layout import HOP, MERGED, POOLED, WINDOW
from dialect_hub.recognizers.whisper.padded import PaddedEncoder

_GELU = "com.microsoft.Gelu"
_value = helper.make_tensor_value_info


def write_graph(checkpoint: Checkpoint, folder: Path) -> None:
    """Write graph.onnx and weights.bin into a folder. The input is ``Layout.network_input``."""
    encoder = PaddedEncoder(checkpoint)
    model, layout = encoder.model, encoder.layout
    seen = observe(model, lambda samples: encoder([samples[: layout.longest_samples]]))
    width = model.config.d_model
    with (folder / "weights.bin").open("wb") as weights:
        graph = Graph(weights)
        x = _embed(graph, _log_mel(graph, "samples", encoder.mel_filters), model, seen)
        outputs = []
        for number, layer in enumerate(model.layers, 1):
            if number == layout.merge_after + 1:
                x = _averaged(graph, x, MERGED, width)
            x = graph.op("Add", x, _attention(graph, x, layer, seen))
            x = graph.op("Add", x, _feed_forward(graph, x, layer, seen))
            if number in layout.averaged:
                outputs.append(x)
        frames = _averaged(graph, graph.op("Mean", *outputs), POOLED // MERGED, width)
        graph.save(
            [_value("samples", TensorProto.FLOAT, ["samples"])],
            [_value(frames, TensorProto.FLOAT, ["frames", width])],
        )


def _log_mel(graph: Graph, samples: str, filters: torch.Tensor) -> str:
    """The Fourier transform is a matrix product, which is faster here than the STFT operator."""
    op, block = graph.op, np.gcd(WINDOW, HOP)
    windows = _windows(graph, op("Reshape", samples, [-1, block]), WINDOW // block, HOP // block)
    basis = torch.fft.rfft(torch.diag(torch.hann_window(WINDOW, dtype=torch.float64)))
    parts = op("MatMul", windows, torch.cat([basis.real, basis.imag], 1).float())
    power = op("MatMul", op("Mul", parts, parts), torch.cat([filters, filters]))
    level = op("Mul", op("Log", op("Max", power, 1e-10)), float(1 / np.log(10)))
    level = op("Max", level, op("Sub", op("ReduceMax", level), 8.0))
    return op("Mul", op("Add", level, 4.0), 0.25)


def _embed(graph: Graph, x: str, model: Any, seen: Inputs) -> str:
    """The two convolutions and the position embedding."""
    op, first, second = graph.op, model.conv1, model.conv2
    windows = _windows(graph, op("Pad", x, [1, 0, 1, 0]), 3, 1)
    x = op(_GELU, op("Gemm", windows, first.weight.transpose(1, 2).flatten(1).T, first.bias))
    factor = smoothing(seen.peaks[second], second.weight.abs().amax((0, 2)))
    windows = _windows(graph, op("Pad", op("Mul", x, 1 / factor), [1, 0, 1, 0]), 3, 2)
    weights = (second.weight * factor[:, None]).transpose(1, 2).flatten(1).T
    x = op(_GELU, products.fused_product(graph, windows, weights, second.bias))
    return op("Add", x, op("Slice", model.embed_positions.weight, [0], op("Shape", x, end=1)))


def _attention(graph: Graph, x: str, layer: Any, seen: Inputs) -> str:
    part = layer.self_attn
    projections = [part.q_proj, part.k_proj, part.v_proj]
    x = _normalized_linear(graph, x, layer.self_attn_layer_norm, projections, seen)
    x = products.self_attention(graph, x, part.num_heads)
    weights, bias, factor = products.smoothed([part.out_proj], seen)
    return products.fused_product(graph, graph.op("Mul", x, 1 / factor), weights, bias)


def _feed_forward(graph: Graph, x: str, layer: Any, seen: Inputs) -> str:
    """A few positions have huge activations here, so each row gets a range of its own."""
    x = _normalized_linear(graph, x, layer.final_layer_norm, [layer.fc1], seen)
    return products.linear(graph, graph.op(_GELU, x), [layer.fc2], seen)


def _normalized_linear(graph: Graph, x: str, norm: Any, layers: list[Any], seen: Inputs) -> str:
    """A layer norm and the linear layers after it.

    The norm does the smoothing. It also gives all rows a like range, so one range serves them.
    """
    weights, bias, factor = products.smoothed(layers, seen)
    x = graph.op(
        "LayerNormalization", x, norm.weight / factor, norm.bias / factor, epsilon=norm.eps
    )
    return products.fused_product(graph, x, weights, bias)


def _windows(graph: Graph, x: str, size: int, stride: int) -> str:
    """Runs of ``size`` rows side by side, one for every ``stride`` rows."""
    stop = graph.op("Sub", graph.op("Shape", x, end=1), size - 1)
    return graph.op("Reshape", products.windows(graph, x, stop, stride, size), [0, -1])


def _averaged(graph: Graph, x: str, size: int, width: int) -> str:
    return graph.op("ReduceMean", graph.op("Reshape", x, [-1, size, width]), [1], keepdims=0)
