// What the parts of one run's page share.

export interface PageContext {
  store: import("./store.js").Store;
  data: PageData;
  profile: import("./profile/profile.js").Profile | null | undefined;
  timeline: Awaited<ReturnType<typeof import("./timeline/mount.js").loadTimeline>> | null;
}
