// What does not work in this DSH. Each feature that fails is named once in DSH's terminal, and the page asks for the list.

/** @type {Record<Feature, string>} */
const CONSEQUENCES = {
  plugin: "the image tools are off",
  tools: "the image tools are served as plain MCP tools",
  folder: "files go to the output folder, not to the chat's project",
  previews: "the model gets no previews",
  command: "/image is off",
  notes: "the model is not told about /image or pasted pictures",
  page: "the chat shows no cards, and the settings no console",
};

export class Problems {
  /** @type {Map<Feature, string>} */
  #causes = new Map();

  /** @type {(feature: Feature, error: unknown) => void} */
  report(feature, error) {
    if (this.#causes.has(feature)) return;
    const cause = error instanceof Error ? error.message : String(error);
    this.#causes.set(feature, cause);
    // Not through DSH's logger, which prints nothing.
    console.error(
      `agnes: in this DSH, ${CONSEQUENCES[feature]} (${cause}). Chats are not affected. ` +
        "Update agnes-mcp, then run `agnes-mcp install dsh`.",
    );
  }

  /**
   * Never rejects.
   * @template T
   * @param {Feature} feature
   * @param {() => T} work
   * @returns {Promise<Awaited<T> | undefined>}
   */
  async guard(feature, work) {
    try {
      return await work();
    } catch (error) {
      this.report(feature, error);
      return undefined;
    }
  }

  toJSON() {
    return Object.fromEntries(this.#causes);
  }
}
