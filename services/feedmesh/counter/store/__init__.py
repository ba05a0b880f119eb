"""The SQL of the counter service. In table and proto names, `mark` means reaction and `totals` means counters."""
