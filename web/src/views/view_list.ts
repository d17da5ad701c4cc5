import { eventsView } from "./events/events";
import { HEAP_VIEW } from "./heap/heap";
import { IPT_VIEW } from "./ipt/ipt";
import { RULES_PAGE } from "./rules/rules";
import { sqlView } from "./sql/sql";
import type { ServicePage, View } from "./view";

/** In the order of their tabs, which follow the overview's. */
export const VIEWS: readonly View[] = [
  HEAP_VIEW,
  IPT_VIEW,

  { name: "events", title: "Events", lanes: [], draw: eventsView },
  { name: "sql", title: "SQL", lanes: [], draw: sqlView },
];

export const SERVICE_PAGES: readonly ServicePage[] = [RULES_PAGE];
