import { eventsView } from "./events/events";
import { heapView } from "./heap/heap";
import { iptView } from "./ipt/ipt";
import type { ServicePage, View } from "./view";

/** In the order of their tabs, which follow the overview's. */
export const VIEWS: readonly View[] = [
  { name: "heap", title: "Heap", routes: ["heap"], draw: heapView },
  { name: "ipt", title: "Intel PT", routes: ["ipt"], draw: iptView },

  { name: "events", title: "Events", lanes: [], draw: eventsView },
];

export const SERVICE_PAGES: readonly ServicePage[] = [];
