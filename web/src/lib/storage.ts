const PREFIX = "parley.";

/** JSON in localStorage, with a key for each value so that tabs never overwrite each other's. */
export const storage = {
  get<T>(key: string): T | undefined {
    return JSON.parse(localStorage.getItem(PREFIX + key) ?? "null") ?? undefined;
  },

  set(key: string, value: unknown): void {
    try {
      if (value) localStorage.setItem(PREFIX + key, JSON.stringify(value));
      else localStorage.removeItem(PREFIX + key);
    } catch {
      // The quota is full. The value still lives in this tab.
    }
  },

  /** What follows `start` in each key that begins with it. */
  keysAfter(start: string): string[] {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX + start));
    return keys.map((key) => key.slice(PREFIX.length + start.length));
  },

  onChangeElsewhere(key: string, then: () => void): void {
    addEventListener("storage", (event) => event.key === PREFIX + key && then());
  },
};
