-- The dead-letter store: events that failed permanently, until an operator replays or discards them.
-- A service reads only its own rows.
CREATE TABLE events_parked (
  id BIGINT NOT NULL PRIMARY KEY,
  service VARCHAR(32) NOT NULL,
  consumer VARCHAR(255) NOT NULL,
  cause VARCHAR(200) NOT NULL,
  parked_ms BIGINT NOT NULL,
  payload MEDIUMBLOB NOT NULL,
  KEY by_service (service, id)
);
