-- Where has each rule fired, and which trace shows the latest time?
SELECT rule, host, count() AS times, max(time) AS latest, argMax(kept_as, time_ns) AS latest_trace
FROM etwlens.firings
GROUP BY rule, host
ORDER BY times DESC, host
LIMIT 100
