-- Returns this server's replication id, then each list as one string, which is empty if the list is missing.
-- ARGV[1], unless it is 0, is the lists' new time to live. ARGV[2], if given, initializes each missing list.
local ttl, placeholder = ARGV[1], ARGV[2]
local call = redis.call
local results = {string.match(call('INFO', 'replication'), 'master_replid:(%x+)')}
for i = 1, #KEYS do
  local list = call('LRANGE', KEYS[i], 0, -1)
  if placeholder and #list == 0 then
    call('RPUSH', KEYS[i], placeholder)
    list = {placeholder}
  end
  if ttl ~= '0' then
    call('EXPIRE', KEYS[i], ttl)
  end
  results[i + 1] = #list == 1 and list[1] or table.concat(list)
end
return results
