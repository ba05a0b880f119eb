"""The process and the resources in which a service runs."""
