-- The serialised response to each recent ClaimImpressions call, which is returned again if the call is retried.
CREATE TABLE discovery_claims (
  viewer_id BIGINT NOT NULL,
  claim_id BIGINT NOT NULL,
  created_ms BIGINT NOT NULL,
  response VARBINARY(1024) NOT NULL,
  PRIMARY KEY (viewer_id, claim_id),
  KEY by_age (created_ms)
);
