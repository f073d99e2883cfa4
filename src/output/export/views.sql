CREATE INDEX samples_by_time ON samples (time_ns);
CREATE INDEX samples_by_thread ON samples (thread_id);
CREATE INDEX samples_by_stack ON samples (stack_id);
CREATE INDEX stack_frames_by_frame ON stack_frames (frame_id);

CREATE VIEW sample_view AS
SELECT samples.id, time_ns, events.name AS event, comm, pid, tid, cpu, period,
    iif(ip IS NULL, NULL, printf('%x', ip)) AS ip, function, binary, stack_id, line, rank, samples
FROM samples
JOIN events ON events.id = event_id
JOIN threads ON threads.id = thread_id
JOIN stacks ON stacks.id = stack_id
LEFT JOIN frames ON frames.id = frame_id;

CREATE VIEW stack_view AS
SELECT stack_id, depth, function, binary, inlined, line
FROM stack_frames JOIN frames ON frames.id = frame_id;

-- A recursive function counts once for each sample.
CREATE VIEW function_view AS
SELECT events.name AS event, function, binary,
    sum(is_innermost * samples) AS self_samples, sum(is_innermost * period) AS self_period,
    sum(samples) AS total_samples, sum(period) AS total_period
FROM (SELECT stack_id, event_id, sum(samples) AS samples, sum(period) AS period FROM samples GROUP BY 1, 2)
JOIN (SELECT stack_id, function, binary, min(depth) = 0 AS is_innermost FROM stack_view GROUP BY 1, 2, 3)
    USING (stack_id)
JOIN events ON events.id = event_id
GROUP BY event_id, function, binary;
COMMIT;
