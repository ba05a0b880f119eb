-- Locked by every change to the account's edges. A row exists only for an account that is known to exist.
CREATE TABLE relation_users (
  user_id BIGINT NOT NULL PRIMARY KEY,
  version BIGINT NOT NULL DEFAULT 0,
  follows_version BIGINT NOT NULL DEFAULT 0,
  controls_version BIGINT NOT NULL DEFAULT 0,
  followers BIGINT NOT NULL DEFAULT 0,
  following BIGINT NOT NULL DEFAULT 0
);

-- Every edge except MUTING and HIDING_REPOSTS has a row for each account, so that an account's edges are in its partition.
-- The position is the user's version when the edge was created.
CREATE TABLE relation_edges (
  user_id BIGINT NOT NULL,
  other_id BIGINT NOT NULL,
  kind TINYINT NOT NULL,
  list_id BIGINT NOT NULL,
  expires_ms BIGINT NOT NULL,
  position BIGINT NOT NULL,
  created_ms BIGINT NOT NULL,
  PRIMARY KEY (user_id, other_id, kind, list_id),
  KEY in_order (user_id, kind, list_id, position)
);

CREATE TABLE relation_lists (
  user_id BIGINT NOT NULL,
  list_id BIGINT NOT NULL,
  name VARBINARY(400) NOT NULL,
  PRIMARY KEY (user_id, list_id)
);

-- Events are retained after publication, so that they can be republished if the stream is lost.
CREATE TABLE relation_outbox (
  shard_key BIGINT NOT NULL,
  id BIGINT NOT NULL,
  bulk BOOLEAN NOT NULL,
  stream BIGINT NOT NULL DEFAULT 0,
  event MEDIUMBLOB NOT NULL,
  PRIMARY KEY (shard_key, id),
  KEY by_stream (stream, id)
);
