import { CPU_VIEW } from "./cpu/cpu";
import { DUMP_VIEW } from "./dump/dump";
import { FAULTS_PAGE } from "./dump/faults";
import { eventsView } from "./events/events";
import { HEAP_VIEW } from "./heap/heap";
import { NETWORK_VIEW } from "./io/network";
import { IO_VIEW } from "./io/operations";
import { IPT_VIEW } from "./ipt/ipt";
import { INTERRUPTS_VIEW } from "./power/interrupts";
import { POWER_VIEW } from "./power/power";
import { RULES_PAGE } from "./rules/rules";
import { sqlView } from "./sql/sql";
import { SYMBOLS_VIEW } from "./symbols/symbols";
import type { ServicePage, View } from "./view";
import { WAITS_VIEW } from "./waits/waits";

/** In the order of their tabs, which follow the overview's. */
export const VIEWS: readonly View[] = [
  DUMP_VIEW,
  CPU_VIEW,
  HEAP_VIEW,
  IPT_VIEW,
  POWER_VIEW,
  INTERRUPTS_VIEW,
  NETWORK_VIEW,
  IO_VIEW,
  WAITS_VIEW,
  { name: "events", title: "Events", lanes: [], draw: eventsView },
  { name: "sql", title: "SQL", lanes: [], draw: sqlView },
  SYMBOLS_VIEW,
];

export const SERVICE_PAGES: readonly ServicePage[] = [RULES_PAGE, FAULTS_PAGE];
