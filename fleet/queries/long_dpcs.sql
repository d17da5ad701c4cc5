-- Which version of which driver has the long DPCs?
SELECT driver, driver_key, uniqExact(host) AS host_count, count() AS runs, max(duration_ns) AS longest_ns
FROM etwlens.interrupts
WHERE kind = 'dpc'
GROUP BY driver, driver_key
ORDER BY longest_ns DESC
LIMIT 20
