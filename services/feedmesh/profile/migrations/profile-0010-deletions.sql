-- depends: profile-0001-accounts

-- The ids of deleted accounts, which are never reused.
CREATE TABLE profile_deleted (
  user_id BIGINT NOT NULL PRIMARY KEY
);

-- The time at which each service must next erase the data of a deleted account.
CREATE TABLE profile_erasures (
  user_id BIGINT NOT NULL,
  service VARBINARY(64) NOT NULL,
  deleted_ms BIGINT NOT NULL,
  due_ms BIGINT NOT NULL,
  PRIMARY KEY (user_id, service),
  KEY by_due (due_ms),
  KEY by_age (deleted_ms)
);
