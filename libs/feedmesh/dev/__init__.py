"""The single-machine deployment that `feedmesh dev` runs."""
