-- For wrk. Arguments: the text that each answer must hold, and then a user for each thread.
local threads = {}

function setup(thread)
  table.insert(threads, thread)
  thread:set("number", #threads)
end

function init(args)
  expected, wrong = args[1], 0
  local separator = wrk.path:find("?", 1, true) and "&" or "?"
  wrk.path = wrk.path .. separator .. "user.name=" .. args[number + 1]
  wrk.headers["Accept"] = "application/json"
end

function response(status, _, body)
  if status ~= 200 or not body:find(expected, 1, true) then wrong = wrong + 1 end
end

function done(summary, latency)
  local errors = summary.errors
  local all_wrong = errors.connect + errors.read + errors.write + errors.timeout
  for _, thread in ipairs(threads) do all_wrong = all_wrong + thread:get("wrong") end
  print(summary.requests, all_wrong, latency:percentile(50), latency:percentile(99))
end
