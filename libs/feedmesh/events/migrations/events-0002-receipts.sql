-- The sequence number of each outbox's latest event. A stream that was rolled back no longer has that event there.
CREATE TABLE events_receipts (
  stream BIGINT NOT NULL,
  service VARCHAR(32) NOT NULL,
  seq BIGINT NOT NULL,
  message_id VARCHAR(100) NOT NULL,
  PRIMARY KEY (stream, service, seq)
);
