-- Followed tags and keyword filters. `name` is the hash of the normalized text, and `position` is the
-- user's controls_version when the row was created.
CREATE TABLE relation_controls (
  user_id BIGINT NOT NULL,
  kind TINYINT NOT NULL,
  name BIGINT NOT NULL,
  text VARBINARY(800) NOT NULL,
  expires_ms BIGINT NOT NULL,
  position BIGINT NOT NULL,
  PRIMARY KEY (user_id, kind, name)
);
