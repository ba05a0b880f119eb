-- Change timestamps, including those of removals; see feedmesh.storage.change_timestamps. `fact` is the entity key's hash.
CREATE TABLE profile_stamps (
  user_id BIGINT NOT NULL,
  fact BIGINT NOT NULL,
  stamp BIGINT NOT NULL,
  PRIMARY KEY (user_id, fact)
);

-- Hashes of deleted accounts' external ids, so that an older file cannot recreate the accounts.
CREATE TABLE profile_deleted_names (
  name BIGINT NOT NULL PRIMARY KEY
);
