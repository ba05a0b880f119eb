-- depends: post-0001-posts

-- Each author's deleted posts whose content has not been purged yet.
CREATE TABLE post_unpurged (
  author_id BIGINT NOT NULL,
  post_id BIGINT NOT NULL,
  PRIMARY KEY (author_id, post_id)
);
