-- The record is a serialised VersionedProfile.
CREATE TABLE profile_profiles (
  user_id BIGINT NOT NULL PRIMARY KEY,
  record BLOB NOT NULL
);

-- Unique names: "u" and a username in lower case, or "e" and an external id.
CREATE TABLE profile_names (
  name VARBINARY(513) NOT NULL PRIMARY KEY,
  user_id BIGINT NOT NULL
);

-- Events are retained after publication, so that they can be republished if the stream is lost.
CREATE TABLE profile_outbox (
  shard_key BIGINT NOT NULL,
  id BIGINT NOT NULL,
  bulk BOOLEAN NOT NULL,
  stream BIGINT NOT NULL DEFAULT 0,
  event MEDIUMBLOB NOT NULL,
  PRIMARY KEY (shard_key, id),
  KEY by_stream (stream, id)
);

-- The change log. Its shard key is a constant, so that its sequence numbers follow commit order.
CREATE TABLE profile_clock (
  log INT NOT NULL PRIMARY KEY,
  seq BIGINT NOT NULL
);

CREATE TABLE profile_changes (
  log INT NOT NULL,
  seq BIGINT NOT NULL,
  record MEDIUMBLOB NOT NULL,
  PRIMARY KEY (log, seq)
);

INSERT INTO profile_clock (log, seq) VALUES (0, 1);

INSERT INTO profile_changes (log, seq, record) VALUES (0, 1, '');

CREATE TABLE profile_moderation (
  subject_id BIGINT NOT NULL,
  version BIGINT NOT NULL,
  record BLOB NOT NULL,
  PRIMARY KEY (subject_id, version)
);
