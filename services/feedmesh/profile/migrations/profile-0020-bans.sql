-- depends: profile-0010-transfer

-- The secrets of external id digests. Key 0 is this deployment's; the others come from imports.
CREATE TABLE profile_digest_keys (
  key_id INT NOT NULL PRIMARY KEY,
  secret VARBINARY(32) NOT NULL
);

INSERT INTO profile_digest_keys (key_id, secret) VALUES (0, RANDOM_BYTES(32));

-- Digests of deleted accounts' external ids, so that an older file cannot create the accounts again.
CREATE TABLE profile_deleted_external_ids (
  digest BIGINT NOT NULL PRIMARY KEY,
  key_id INT NOT NULL
);

-- Digests of the external ids that suspended accounts have released. No other account may take them.
CREATE TABLE profile_bans (
  digest BIGINT NOT NULL,
  user_id BIGINT NOT NULL,
  key_id INT NOT NULL,
  banned_us BIGINT NOT NULL,
  PRIMARY KEY (digest, user_id),
  KEY by_user (user_id)
);

-- The same function as feedmesh.profile.store.digests.compute_digest.
INSERT INTO profile_deleted_external_ids (digest, key_id)
SELECT DISTINCT CAST(CONV(LEFT(SHA2(CONCAT(secret, CAST(name AS BINARY)), 256), 16), 16, 10) AS UNSIGNED) >> 1, key_id
FROM profile_deleted_names CROSS JOIN profile_digest_keys WHERE key_id = 0;

-- Dropping a Spider table would leave its rows on the data nodes.
DELETE FROM profile_deleted_names;
