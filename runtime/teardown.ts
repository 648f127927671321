export interface Running {
  stop(): Promise<void>;
}

/** Stops things in the reverse of the order that they started in. */
export class Teardown implements Running {
  readonly #started: Running[] = [];

  /** Starts several things, and leaves none running if one of them cannot start. */
  static async onFailure<Result>(start: (teardown: Teardown) => Promise<Result>): Promise<Result> {
    const teardown = new Teardown();
    try {
      return await start(teardown);
    } catch (error) {
      await teardown.stop();
      throw error;
    }
  }

  add<Started extends Running>(started: Started): Started {
    this.#started.push(started);
    return started;
  }

  async stop(): Promise<void> {
    const errors: unknown[] = [];
    for (const started of this.#started.splice(0).reverse()) await started.stop().catch((error) => errors.push(error));
    if (errors.length > 0) throw errors[0];
  }
}
