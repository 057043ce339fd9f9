"""The tuned CPU path: a checkpoint rewritten as an int8 graph for ONNX Runtime."""
