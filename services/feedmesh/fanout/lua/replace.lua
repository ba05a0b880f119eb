-- For each list, ARGV has three values: the expected nonce of its block, the number of appended elements that the new
-- block includes, and the new block. Elements appended after those are kept.
local call = redis.call
for i = 1, #KEYS do
  local nonce, merged_count, block = ARGV[3 * i - 2], ARGV[3 * i - 1], ARGV[3 * i]
  local old_block = call('LINDEX', KEYS[i], 0)
  if old_block and string.sub(old_block, 1, #nonce) == nonce and call('LLEN', KEYS[i]) > tonumber(merged_count) then
    call('LSET', KEYS[i], merged_count, block)
    call('LTRIM', KEYS[i], merged_count, -1)
  end
end
