-- Every change to an author's posts locks this row. allowance_us is when the rate limit's token bucket is full again.
CREATE TABLE post_authors (
  author_id BIGINT NOT NULL PRIMARY KEY,
  version BIGINT NOT NULL DEFAULT 0,
  newest_entry_id BIGINT NOT NULL DEFAULT 0,
  highest_reposted_id BIGINT NOT NULL DEFAULT 0,
  public_posts BIGINT NOT NULL DEFAULT 0,
  allowance_us BIGINT NOT NULL DEFAULT 0
);

-- Posts and reposts, as serialised StoredPosts. At due_ms a live post is deleted, and a deleted one is purged.
CREATE TABLE post_posts (
  id BIGINT NOT NULL PRIMARY KEY,
  due_ms BIGINT NULL,
  record MEDIUMBLOB NOT NULL,
  KEY by_due (due_ms)
);

CREATE TABLE post_revisions (
  post_id BIGINT NOT NULL,
  revision INT NOT NULL,
  record MEDIUMBLOB NOT NULL,
  PRIMARY KEY (post_id, revision)
);

-- Each author's undeleted posts and reposts.
CREATE TABLE post_entries (
  author_id BIGINT NOT NULL,
  entry_id BIGINT NOT NULL,
  PRIMARY KEY (author_id, entry_id)
);

-- Each post's undeleted replies and reposts.
CREATE TABLE post_children (
  parent_id BIGINT NOT NULL,
  kind TINYINT NOT NULL,
  id BIGINT NOT NULL,
  author_id BIGINT NOT NULL,
  PRIMARY KEY (parent_id, kind, id)
);

CREATE TABLE post_reposts (
  user_id BIGINT NOT NULL,
  post_id BIGINT NOT NULL,
  entry_id BIGINT NOT NULL,
  PRIMARY KEY (user_id, post_id)
);

-- Hashes of a request's id and of its content.
CREATE TABLE post_requests (
  author_id BIGINT NOT NULL,
  request BINARY(16) NOT NULL,
  content BINARY(16) NOT NULL,
  post_id BIGINT NOT NULL,
  PRIMARY KEY (author_id, request)
);

-- Entries that fan-out has not confirmed. The refresh watermark stays below them, and they are republished at retry_ms.
CREATE TABLE post_undelivered (
  entry_id BIGINT NOT NULL PRIMARY KEY,
  bulk BOOLEAN NOT NULL,
  created_ms BIGINT NOT NULL,
  retry_ms BIGINT NOT NULL,
  KEY by_lane (bulk, entry_id)
);

-- Events, kept after they are published so that a lost stream can be rebuilt.
CREATE TABLE post_outbox (
  shard_key BIGINT NOT NULL,
  id BIGINT NOT NULL,
  bulk BOOLEAN NOT NULL,
  stream BIGINT NOT NULL DEFAULT 0,
  event MEDIUMBLOB NOT NULL,
  PRIMARY KEY (shard_key, id),
  KEY by_stream (stream, id)
);

-- The change log. Its shard key is a constant, so that seq follows the commit order.
CREATE TABLE post_clock (
  log INT NOT NULL PRIMARY KEY,
  seq BIGINT NOT NULL
);

CREATE TABLE post_changes (
  log INT NOT NULL,
  seq BIGINT NOT NULL,
  record MEDIUMBLOB NOT NULL,
  PRIMARY KEY (log, seq)
);

INSERT INTO post_clock (log, seq) VALUES (0, 1);

INSERT INTO post_changes (log, seq, record) VALUES (0, 1, '');

CREATE TABLE post_moderation (
  subject_id BIGINT NOT NULL,
  version BIGINT NOT NULL,
  record BLOB NOT NULL,
  PRIMARY KEY (subject_id, version)
);
