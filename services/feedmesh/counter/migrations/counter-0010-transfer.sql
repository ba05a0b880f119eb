-- When each reaction was last changed or cleared; see feedmesh.storage.change_timestamps. `fact` is a hash of its key.
CREATE TABLE counter_stamps (
  user_id BIGINT NOT NULL,
  fact BIGINT NOT NULL,
  stamp BIGINT NOT NULL,
  PRIMARY KEY (user_id, fact)
);
