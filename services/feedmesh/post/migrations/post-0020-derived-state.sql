-- depends: post-0001-posts

-- A copy of the profile fields that a post's derived state depends on, written under the author's lock.
-- An account without a row is neither private nor suspended.
CREATE TABLE post_account_states (
  author_id BIGINT NOT NULL PRIMARY KEY,
  profile_version BIGINT NOT NULL,
  private BOOLEAN NOT NULL,
  suspended BOOLEAN NOT NULL
);

-- Each author's deleted posts, whose replies still depend on the author's account.
CREATE TABLE post_deleted_entries (
  author_id BIGINT NOT NULL,
  entry_id BIGINT NOT NULL,
  PRIMARY KEY (author_id, entry_id)
);

-- See feedmesh.post.store.reevaluation_queue. The subject is an account or a post, depending on the kind.
CREATE TABLE post_reevaluations (
  subject_id BIGINT NOT NULL,
  kind TINYINT NOT NULL,
  token BIGINT NOT NULL,
  last_post_id BIGINT NOT NULL,
  queued_ms BIGINT NOT NULL,
  PRIMARY KEY (subject_id, kind),
  KEY by_age (queued_ms)
);

-- The job that evaluates every existing post, and indexes the deleted ones.
INSERT INTO post_reevaluations (subject_id, kind, token, last_post_id, queued_ms) VALUES (0, 0, 0, 0, 0);
