-- Accounts that an import created because a row of another kind referred to them, and whose profile was never written.
CREATE TABLE profile_placeholders (
  user_id BIGINT NOT NULL PRIMARY KEY
);
