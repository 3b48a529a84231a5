"""The benchmarks. Run each from the repository's root, as in `python -m bench.networks --help`."""
