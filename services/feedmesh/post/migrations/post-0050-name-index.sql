-- depends: post-0010-transfer

-- Erasure finds the rows of a post by its id, because an edit or a purge removes the values that were hashed.
CREATE INDEX by_post ON post_names (post_id);
