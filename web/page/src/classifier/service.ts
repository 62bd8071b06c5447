import { TextClassifier, type ColumnOptions, type Prediction } from "fusegrad";
import { suggestEmoji } from "fusegrad/emoji";
import { Trainer, type Listener, type Summary } from "../worker/trainer.js";

export class ClassifierService extends Trainer<TextClassifier> {
  constructor() {
    super((file) => TextClassifier.load(file));
  }

  suggestEmoji(text: string, count: number): Promise<string[]> {
    return suggestEmoji(text, count);
  }

  train(
    table: File,
    choices: ColumnOptions & { steps: number | undefined },
    listener: Listener,
  ): Promise<Summary | undefined> {
    // The n-grams alone train several times faster, which counts for more in a lesson.
    return this.run(
      {
        start: (options) =>
          TextClassifier.train(table, { ...options, ...choices, ngramsOnly: true }),
      },
      listener,
    );
  }

  classify(text: string, most: number): Promise<Prediction[]> {
    return this.keeper.use((model) =>
      model.predict(text, { top: Math.min(most, model.labels.length) }),
    );
  }
}
