"""The visibility rules, which are pure functions, and the loader of their inputs."""
