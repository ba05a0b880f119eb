-- Authors in pull mode. While `handover` is not 0, some followers' inboxes may lack the pull marker.
CREATE TABLE fanout_pulled (
  author_id BIGINT NOT NULL PRIMARY KEY,
  handover BIGINT NOT NULL
);

-- Viewers to whom a pull-mode author is pushed until `lease_end`, in Unix seconds.
CREATE TABLE fanout_subscriptions (
  author_id BIGINT NOT NULL,
  viewer_id BIGINT NOT NULL,
  lease_end BIGINT NOT NULL,
  PRIMARY KEY (author_id, viewer_id),
  KEY by_viewer (viewer_id),
  KEY by_end (lease_end)
);

CREATE TABLE fanout_read_markers (
  viewer_id BIGINT NOT NULL PRIMARY KEY,
  entry_id BIGINT NOT NULL
);

-- Settings that an operator has overridden at run time.
CREATE TABLE fanout_overrides (
  name VARCHAR(32) NOT NULL PRIMARY KEY,
  value VARCHAR(32) NOT NULL
);
