"""The code and documentation generators of `make docs`, `make protos`, `make plot` and `make timings`."""
