-- Deletes the lists in KEYS.
return redis.call('DEL', unpack(KEYS))
