// What the page takes the reply of each route to be. replies.test.ts holds these types to the API's record.

import type { Call } from "../../web/src/api/call";
import type * as routes from "../../web/src/api/routes";
import type * as service from "../../web/src/api/service";
import type * as cpu from "../../web/src/views/cpu/api";
import type * as dump from "../../web/src/views/dump/api";
import type * as heap from "../../web/src/views/heap/api";
import type * as io from "../../web/src/views/io/api";
import type * as ipt from "../../web/src/views/ipt/api";
import type * as power from "../../web/src/views/power/api";
import type * as rules from "../../web/src/views/rules/api";
import type * as symbols from "../../web/src/views/symbols/api";
import type * as waits from "../../web/src/views/waits/api";

type Of<Maker> = Maker extends (...values: never[]) => Call<infer Reply> ? Reply : never;
type Cpu<Route extends Parameters<typeof cpu.cpuCall>[1]> = Of<typeof cpu.cpuCall<Route>>;
type Power<Route extends Parameters<typeof power.powerCall>[1]> = Of<typeof power.powerCall<Route>>;
type Decoded<View extends Parameters<typeof ipt.PathCalls.prototype.decode>[0]> = Of<
  typeof ipt.PathCalls.prototype.decode<View>
>;
type Operations = {
  [Route in "" | "/slowest" | "/timeline" as `T/${"disk" | "files" | "hard-faults" | "registry"}${Route} GET`]: Of<
    typeof io.operationsCall<Route>
  >;
};

/** By route and method, as tests/compatibility/interface.txt writes them. Any further word tells two uses apart. */
export interface Replies extends Operations {
  "sign-in POST": Of<typeof routes.signIn>;
  "status GET": Of<typeof service.status>;
  "profiles GET": Of<typeof service.profiles>;
  "sessions POST": Of<typeof service.startSession>;
  "jobs/{id} GET": Of<typeof routes.job>;
  "artifacts POST": Of<typeof routes.addArtifact>;
  "traces GET": Of<typeof routes.traces>;
  "traces POST": Of<typeof routes.importTrace>;
  "T GET": Of<typeof routes.trace>;
  "T/overview GET": Of<typeof routes.overview>;
  "T/processes GET": Of<typeof routes.processes>;
  "T/event-types GET": Of<typeof routes.eventTypes>;
  "T/timeline GET": Of<typeof routes.timeline>;
  "T/tables GET": Of<typeof routes.tables>;
  "T/query POST": Of<typeof routes.sql>;
  "T/events GET": Of<typeof routes.events>;
  "T/events/{event} GET": Of<typeof routes.event>;
  "T/symbols GET": Of<typeof symbols.symbols>;
  "T/waits GET": Of<typeof waits.waitChains>;

  "T/cpu/counters GET": Of<typeof cpu.counters>;
  "T/cpu/usage GET": Cpu<"usage">;
  "T/cpu/top GET": Cpu<"top">;
  "T/cpu/tree GET": Cpu<"tree">;
  "T/cpu/calls GET": Cpu<"calls">;
  "T/cpu/disassembly GET": Cpu<"disassembly">;
  "T/cpu/time GET": Cpu<"time">;
  "T/cpu/waits GET": Cpu<"waits">;
  "T/cpu/wakes GET": Cpu<"wakes">;
  "T/cpu/system-calls GET": Cpu<"system-calls">;

  "T/power GET": Power<"power">;
  "T/power/timeline GET": Power<"power/timeline">;
  "T/power/idle GET": Power<"power/idle">;
  "T/power/wakes GET": Power<"power/wakes">;
  "T/power/selections GET": Power<"power/selections">;
  "T/interrupts GET": Power<"interrupts">;
  "T/interrupts/longest GET": Power<"interrupts/longest">;
  "T/interrupts/timeline GET": Power<"interrupts/timeline">;
  "T/network/connections GET": Of<typeof io.networkCall<"connections">>;
  "T/network/timeline GET": Of<typeof io.networkCall<"timeline">>;

  "T/dump GET": Of<typeof dump.dump>;
  "T/threads GET": Of<typeof dump.threads>;
  "faults GET": Of<typeof dump.faults>;

  "T/heap/snapshots GET": Of<typeof heap.snapshots>;
  "heap/leaks GET stacks": Of<typeof heap.leaks>;
  "heap/leaks GET tree": Of<typeof heap.leakTree>;
  "heap/hunts POST": Of<typeof heap.hunt>;

  "T/ipt GET": Of<typeof ipt.iptEvents>;
  "T/ipt/totals GET": Of<typeof ipt.iptTotals>;
  "T/ipt/diff GET": Of<typeof ipt.pathDiff>;
  "T/ipt/{event}/modules GET": Of<ipt.PathCalls["modules"]>;
  "T/ipt/{event}/decode POST summary": Decoded<"summary">;
  "T/ipt/{event}/decode POST calls": Decoded<"calls">;
  "T/ipt/{event}/decode POST instructions": Decoded<"instructions">;
  "T/ipt/{event}/decode POST packets": Decoded<"packets">;

  "rule-choices GET": Of<typeof rules.choices>;
  "rules GET": Of<typeof rules.rules>;
  "rules POST": Of<typeof rules.addRule>;
  "firings GET": Of<typeof rules.firings>;
  "T/rules/dry-run POST": Of<typeof rules.dryRun>;
}
