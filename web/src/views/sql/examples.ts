export interface Example {
  title: string;
  /** It is offered if the trace can answer this. */
  question?: string;
  sql: string;
}

const IN_RANGE = "ts >= :from AND ts < :to";

export const EXAMPLES: readonly Example[] = [
  {
    title: "Events by process",
    sql: `SELECT process, pid, count(*) AS events\nFROM events WHERE ${IN_RANGE}\nGROUP BY process_id ORDER BY events DESC`,
  },
  {
    title: "Processes that started",
    sql: "SELECT start_ts / 1e9 AS started_s, name, pid, exit_status, command_line\nFROM processes WHERE start_ts >= :from AND start_ts < :to\nORDER BY start_ts",
  },
  {
    title: "The commonest stacks",
    sql: `SELECT count(*) AS events, min(id) AS example\nFROM events WHERE stack_id IS NOT NULL AND ${IN_RANGE}\nGROUP BY stack_id ORDER BY events DESC LIMIT 20`,
  },
  {
    title: "The hottest code",
    question: "cpu_samples",
    sql: `SELECT process, module, function, count(*) AS samples\nFROM cpu_samples WHERE ${IN_RANGE}\nGROUP BY 1, 2, 3 ORDER BY samples DESC LIMIT 50`,
  },
  {
    title: "The longest times ready",
    question: "thread_waits",
    sql: `SELECT ts / 1e9 AS at_s, process, tid, ready_ns / 1e6 AS ready_ms\nFROM thread_waits WHERE ${IN_RANGE}\nORDER BY ready_ns DESC LIMIT 20`,
  },
  {
    title: "Bytes sent, from the fields",
    question: "network",
    sql: `SELECT process, sum(fields ->> 'size') AS bytes\nFROM events WHERE name = 'TcpIp/Send' AND ${IN_RANGE}\nGROUP BY process_id ORDER BY bytes DESC`,
  },
  {
    title: "Sleep by processor and state",
    question: "idle_states",
    sql: `SELECT cpu, state, count(*) AS periods, sum(duration_ns) / 1e9 AS seconds\nFROM idle_periods WHERE ${IN_RANGE}\nGROUP BY cpu, state`,
  },
  {
    title: "Long DPCs and ISRs",
    question: "interrupts",
    sql: `SELECT symbol, kind, count(*) AS runs, max(duration_ns) / 1e3 AS longest_us\nFROM interrupts WHERE duration_ns > 100000 AND ${IN_RANGE}\nGROUP BY routine ORDER BY longest_us DESC`,
  },
];
