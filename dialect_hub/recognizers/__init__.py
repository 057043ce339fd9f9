"""Pretrained networks behind one ``Backend`` protocol, with their CPU and GPU paths."""
