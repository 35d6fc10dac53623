-- For wrk: takes new ids and submits a job under each. With one thread, one state serves all connections.
local ids, threads = {}, {}
local json = { ["Content-Type"] = "application/json" }
local job = '{"application-id":"%s","application-name":"bench","queue":"default",'
  .. '"resource":{"memory":1024,"vCores":1},"am-container-spec":{"commands":{"command":"true"}},'
  .. '"application-tags":{"tag":["sim:seconds=0"]}}'
accepted, failed = 0, 0

function setup(thread)
  table.insert(threads, thread)
end

function request()
  local id = table.remove(ids)
  if id then
    return wrk.format("POST", "/ws/v1/cluster/apps?user.name=alice", json, job:format(id))
  end
  return wrk.format("POST", "/ws/v1/cluster/apps/new-application?user.name=alice", {}, "")
end

function response(status, _, body)
  if status == 202 then
    accepted = accepted + 1
  elseif status == 200 then
    table.insert(ids, body:match("application_%d+_%d+"))
  else
    failed = failed + 1
  end
end

function done(summary, latency)
  local thread = threads[1]
  local failures = thread:get("failed") + summary.errors.timeout + summary.errors.read
  print("result", thread:get("accepted"), failures, summary.duration, latency:percentile(99))
end
