-- Change timestamps, including those of removals; see feedmesh.storage.change_timestamps. `fact` is the entity key's hash.
CREATE TABLE relation_stamps (
  user_id BIGINT NOT NULL,
  fact BIGINT NOT NULL,
  stamp BIGINT NOT NULL,
  PRIMARY KEY (user_id, fact)
);
