-- The 256 worker numbers, each with the Unix time in milliseconds at which its latest lease ends.
CREATE TABLE id_leases (
  worker INT NOT NULL PRIMARY KEY,
  end_ms BIGINT NOT NULL
);

INSERT INTO id_leases (worker, end_ms)
WITH RECURSIVE workers (worker) AS (SELECT 0 UNION ALL SELECT worker + 1 FROM workers WHERE worker < 255)
SELECT worker, 0 FROM workers;
