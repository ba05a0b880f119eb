"""Injects faults under traffic, and compares the product with the reference model of tests.model: `make chaos`.

faults               fault injection for services and stores
retrying_client      a client that retries each call until it gets a response
model_workload       groups of accounts that run the model's steps sequentially, and check their reads exactly
contention_workload  concurrent followers of one author
stream_clients       clients of the live streams, which resume after a disconnection
run                  rounds of faults under both workloads, each followed by a comparison
"""
