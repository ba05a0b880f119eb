-- depends: relation-0001-graph

-- The edges that have no row on their target's side, such as mutes, so that a deleted account's can be found.
CREATE TABLE relation_targets (
  target_id BIGINT NOT NULL,
  user_id BIGINT NOT NULL,
  kind TINYINT NOT NULL,
  PRIMARY KEY (target_id, user_id, kind)
);
