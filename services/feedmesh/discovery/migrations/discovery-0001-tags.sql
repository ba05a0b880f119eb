-- The post version that discovery_tags reflects, for each post that may have had a tag. A tag update locks the row.
CREATE TABLE discovery_posts (
  post_id BIGINT NOT NULL PRIMARY KEY,
  version BIGINT NOT NULL
);

-- The tags of PUBLIC posts that are neither deleted nor taken down. `added_ms` is 0 unless an edit added the tag.
CREATE TABLE discovery_tags (
  tag_hash BIGINT NOT NULL,
  post_id BIGINT NOT NULL,
  tag BLOB NOT NULL,
  added_ms BIGINT NOT NULL,
  PRIMARY KEY (tag_hash, post_id),
  KEY by_post (post_id)
);

-- The newest public posts. The shard key is a constant, because the table is small.
CREATE TABLE discovery_recent (
  list INT NOT NULL,
  post_id BIGINT NOT NULL,
  PRIMARY KEY (list, post_id)
);

-- Recent engagements with public posts. `entry_id` is the id of a repost, reply or quote; the post's own id for its
-- author's use of a tag; 0 for a like; or negative for any other reaction kind.
CREATE TABLE discovery_engagements (
  user_id BIGINT NOT NULL,
  post_id BIGINT NOT NULL,
  entry_id BIGINT NOT NULL,
  author_id BIGINT NOT NULL,
  at_ms BIGINT NOT NULL,
  PRIMARY KEY (user_id, post_id, entry_id),
  KEY in_order (user_id, at_ms),
  KEY by_author (author_id),
  KEY by_age (at_ms, author_id)
);

-- The accounts that are private or suspended.
CREATE TABLE discovery_closed (
  user_id BIGINT NOT NULL PRIMARY KEY,
  suspended BOOL NOT NULL
);

-- `record` is a serialised Promotion. The shard key is a constant, because all rows are read together.
CREATE TABLE discovery_promotions (
  list INT NOT NULL,
  post_id BIGINT NOT NULL,
  ends_ms BIGINT NOT NULL,
  record VARBINARY(255) NOT NULL,
  PRIMARY KEY (list, post_id),
  KEY by_end (list, ends_ms)
);

-- `shown` is the number of a viewer's impressions of a promoted post in the period that ends at `until_ms`.
CREATE TABLE discovery_impressions (
  viewer_id BIGINT NOT NULL,
  post_id BIGINT NOT NULL,
  shown INT NOT NULL,
  until_ms BIGINT NOT NULL,
  PRIMARY KEY (viewer_id, post_id),
  KEY by_age (until_ms)
);
