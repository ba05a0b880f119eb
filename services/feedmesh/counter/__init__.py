"""The counter service: stores reactions and views, and aggregates them into the counters of each post."""
