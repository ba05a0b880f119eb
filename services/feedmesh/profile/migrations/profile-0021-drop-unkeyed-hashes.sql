-- depends: profile-0020-bans

DROP TABLE IF EXISTS profile_deleted_names;
