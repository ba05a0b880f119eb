-- Every insert of a viewer's notifications locks the viewer's row, so notification ids ascend in commit order.
CREATE TABLE notification_viewers (
  viewer_id BIGINT NOT NULL PRIMARY KEY,
  newest_id BIGINT NOT NULL DEFAULT 0,
  read_id BIGINT NOT NULL DEFAULT 0
);

-- One row for each action. Every read checks whether the action is still in effect, so undoing it deletes no row and
-- repeating it inserts none. post_id is 0 for follows and follow requests.
CREATE TABLE notification_notices (
  viewer_id BIGINT NOT NULL,
  kind TINYINT NOT NULL,
  post_id BIGINT NOT NULL,
  actor_id BIGINT NOT NULL,
  id BIGINT NOT NULL,
  PRIMARY KEY (viewer_id, kind, post_id, actor_id),
  KEY in_order (viewer_id, kind, post_id, id),
  KEY by_actor (actor_id)
);

-- Upper bounds on each group's newest notification id and size, so that a scan reads one row for a group of any size.
CREATE TABLE notification_groups (
  viewer_id BIGINT NOT NULL,
  kind TINYINT NOT NULL,
  post_id BIGINT NOT NULL,
  newest_id BIGINT NOT NULL,
  size BIGINT NOT NULL,
  PRIMARY KEY (viewer_id, kind, post_id),
  KEY in_order (viewer_id, newest_id),
  KEY by_age (newest_id)
);
