"""Archives with a known answer, for the demo, tests and benchmarks."""
