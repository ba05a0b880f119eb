-- Returns the number of keys on this server. KEYS only selects the server.
return redis.call('DBSIZE')
