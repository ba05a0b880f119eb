-- Returns the zero-based indexes in KEYS of the lists that exist.
local indexes = {}
for i = 1, #KEYS do
  if redis.call('EXISTS', KEYS[i]) == 1 then
    indexes[#indexes + 1] = i - 1
  end
end
return indexes
