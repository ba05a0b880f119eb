"""Compares the product with an in-memory reference model of its rules.

state          the model, which shares no code with the product
writes         applies each write to both, and compares the outcomes
scrolls        checks what a feed page may and must contain
reads          compares reads of posts and profiles
notifications  compares notifications and their unread count
perturbations   lost caches, late and duplicate events and strategy changes, which must not change any response
coverage       counts the boundary conditions of delivery that a run has reached
scenario       the steps of one example
machine        the Hypothesis state machine that generates the steps
soak           `make soak`
mutations      `make planted`
"""
