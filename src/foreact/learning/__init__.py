"""The one training loop, its checkpoints and ONNX export. Needs the `train` extra."""
