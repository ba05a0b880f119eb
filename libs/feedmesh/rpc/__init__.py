"""gRPC clients and server-side handlers: calls between services, authentication, limits and streams."""
