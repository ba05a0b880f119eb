"""Event delivery from a transactional outbox, through NATS JetStream, to consumers."""
