"""MySQL and Redis clients, and stores for the table types that several services have."""
