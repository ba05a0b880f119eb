-- Every write to an account's reactions locks its row and increments `version`.
CREATE TABLE counter_users (
  user_id BIGINT NOT NULL PRIMARY KEY,
  version BIGINT NOT NULL DEFAULT 0,
  highest_marked_id BIGINT NOT NULL DEFAULT 0
);

-- Reactions by post. `kind` is a number from feedmesh.reactions.kinds. `counted` is the value that the post's counters
-- include, so a flush adds the difference and is idempotent. `member_id` is a user id, or the id of a reply or quote.
-- For a reaction that an account sets, `position` orders lists and is 0 while the reaction is unset. For one that is
-- mirrored from the post service, it is that service's version.
CREATE TABLE counter_marks (
  post_id BIGINT NOT NULL,
  member_id BIGINT NOT NULL,
  kind TINYINT NOT NULL,
  value INT NOT NULL DEFAULT 0,
  counted INT NOT NULL DEFAULT 0,
  position BIGINT NOT NULL DEFAULT 0,
  PRIMARY KEY (post_id, member_id, kind),
  KEY in_order (post_id, kind, position)
);

-- The reactions that accounts set, duplicated from counter_marks and keyed by account.
CREATE TABLE counter_user_marks (
  user_id BIGINT NOT NULL,
  post_id BIGINT NOT NULL,
  kind TINYINT NOT NULL,
  value INT NOT NULL,
  position BIGINT NOT NULL,
  PRIMARY KEY (user_id, post_id, kind),
  KEY in_order (user_id, kind, position)
);

-- `counters` is a serialised Counters message.
CREATE TABLE counter_totals (
  post_id BIGINT NOT NULL PRIMARY KEY,
  version BIGINT NOT NULL DEFAULT 0,
  counters VARBINARY(255) NOT NULL DEFAULT ''
);

-- `views` is a serialised ViewBatch. A flush sets it to NULL, and the row remains for a day to reject duplicates.
CREATE TABLE counter_view_batches (
  id BIGINT NOT NULL PRIMARY KEY,
  created_ms BIGINT NOT NULL,
  views BLOB NULL,
  KEY by_age (created_ms)
);

-- Events are retained after publication, so that a lost stream can be repopulated.
CREATE TABLE counter_outbox (
  shard_key BIGINT NOT NULL,
  id BIGINT NOT NULL,
  bulk BOOLEAN NOT NULL,
  stream BIGINT NOT NULL DEFAULT 0,
  event MEDIUMBLOB NOT NULL,
  PRIMARY KEY (shard_key, id),
  KEY by_stream (stream, id)
);

-- The change log. Its shard key is a constant, so that sequence numbers follow commit order.
CREATE TABLE counter_clock (
  log INT NOT NULL PRIMARY KEY,
  seq BIGINT NOT NULL
);

CREATE TABLE counter_changes (
  log INT NOT NULL,
  seq BIGINT NOT NULL,
  record MEDIUMBLOB NOT NULL,
  PRIMARY KEY (log, seq)
);

INSERT INTO counter_clock (log, seq) VALUES (0, 1);

INSERT INTO counter_changes (log, seq, record) VALUES (0, 1, '');
