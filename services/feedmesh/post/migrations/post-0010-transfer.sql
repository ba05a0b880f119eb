-- When each entity last changed or was removed; see feedmesh.storage.change_timestamps. fact is the hash of its key.
CREATE TABLE post_stamps (
  user_id BIGINT NOT NULL,
  fact BIGINT NOT NULL,
  stamp BIGINT NOT NULL,
  PRIMARY KEY (user_id, fact)
);

-- Import keys: the hash of a post's external id (or of its time and text), without and with its author id.
CREATE TABLE post_names (
  name BIGINT NOT NULL,
  identity BIGINT NOT NULL,
  post_id BIGINT NOT NULL,
  PRIMARY KEY (name, identity, post_id)
);
