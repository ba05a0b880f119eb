-- Appends ARGV[2..] to each list that exists. Returns the keys of those now longer than ARGV[1].
local max_length, oversized_keys = tonumber(ARGV[1]), {}
local call, keys, single_element = redis.call, KEYS, #ARGV == 2 and ARGV[2]
for i = 1, #keys do
  if (single_element and call('RPUSHX', keys[i], single_element) or call('RPUSHX', keys[i], unpack(ARGV, 2))) > max_length then
    oversized_keys[#oversized_keys + 1] = keys[i]
  end
end
return oversized_keys
