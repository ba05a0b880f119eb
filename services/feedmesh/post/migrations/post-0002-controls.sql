-- Undeleted posts by topic. The subject is an account, or the hash of a tag.
CREATE TABLE post_topics (
  subject_id BIGINT NOT NULL,
  topic TINYINT NOT NULL,
  entry_id BIGINT NOT NULL,
  PRIMARY KEY (subject_id, topic, entry_id)
);

CREATE TABLE post_pins (
  author_id BIGINT NOT NULL,
  post_id BIGINT NOT NULL,
  position BIGINT NOT NULL,
  PRIMARY KEY (author_id, post_id)
);
