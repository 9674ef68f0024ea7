"""Speed and accuracy figures, each beside its baseline: `python -m benchmarks [NAME ...]`."""
