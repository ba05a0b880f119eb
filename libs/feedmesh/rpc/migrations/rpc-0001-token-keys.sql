-- The key that encrypts page, refresh and resume tokens, by token format version.
CREATE TABLE rpc_token_keys (
  version INT NOT NULL PRIMARY KEY,
  secret BINARY(32) NOT NULL
);

INSERT INTO rpc_token_keys (version, secret) VALUES (1, RANDOM_BYTES(32));
