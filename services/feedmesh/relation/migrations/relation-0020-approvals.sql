-- Accounts whose follow requests must be accepted if the account is public. The token changes with each enqueue.
CREATE TABLE relation_approval_queue (
  user_id BIGINT NOT NULL PRIMARY KEY,
  token BIGINT NOT NULL
);

-- The position in the profile change log up to which accounts are enqueued. 0 causes a scan of all accounts.
CREATE TABLE relation_profile_cursor (
  log INT NOT NULL PRIMARY KEY,
  seq BIGINT NOT NULL
);

INSERT INTO relation_profile_cursor (log, seq) VALUES (0, 0);
